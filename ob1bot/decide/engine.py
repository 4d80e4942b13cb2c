"""From a request to a debated result, a dry run or a clarifying question; and the replay of a debate."""

import secrets
from pathlib import Path

from ob1bot.config.settings import Settings
from ob1bot.core.errors import BudgetError, ModelError
from ob1bot.core.progress import Progress
from ob1bot.decide.brief.build import (
    Reading,
    ask_host,
    clarifying_question,
    make_brief,
    read_words,
    reading_without_host,
    with_listed_options,
)
from ob1bot.decide.citations import check_citations, cited_in
from ob1bot.decide.debate.rounds import Debate
from ob1bot.decide.follow_up import from_report
from ob1bot.decide.panel import (
    configured_models,
    model_list,
    seat_panel,
    with_chosen_models,
    with_panel_from_words,
)
from ob1bot.decide.prompting import background_limit, brief_text, options_text
from ob1bot.decide.record import AddedFollowUp, DebateRecorder, SavedDebate, Setup
from ob1bot.decide.request import DecideRequest
from ob1bot.decide.result import DecideResult, Forecast, Panel
from ob1bot.decide.text import shortened
from ob1bot.git.files import Files
from ob1bot.models.prices import assumption
from ob1bot.models.protocol import Agent
from ob1bot.models.providers import parse_spec
from ob1bot.models.registry import Models
from ob1bot.models.specs import CHARS_PER_TOKEN

# For a dry run. Generous, so that its estimate errs high.
_INSTRUCTIONS_AND_MEMO_TOKENS = 2500
_ANSWER_TOKENS = 1000


async def decide(
    request: DecideRequest, root: Path, settings: Settings, models: Models, progress: Progress
) -> DecideResult:
    needs_host = not request.options
    request = read_words(request)
    if request.chosen_models:
        request = with_chosen_models(request, await configured_models(request, settings, models))
    panel = await seat_panel(request, settings, models)
    if not request.dry_run:
        models.declare("A debate takes a call for each debater in each round, and a few for the host.")

    notes: list[str] = []
    reading = Reading(question="")
    if needs_host:
        progress.step("Drawing up the brief")
        configured = await configured_models(request, settings, models)
        known = f"Models: {model_list(configured)}\nProfiles: {', '.join(settings.decide.profiles) or 'none'}"
        reading = await _host_reading(request, models.agent(panel.host), known, notes)
        request = with_panel_from_words(request, reading, configured, settings, notes)
        panel = await seat_panel(request, settings, models)
    brief = make_brief(request, reading)
    if question := clarifying_question(request, reading):
        return DecideResult(status="question", question=question, brief=brief, usage=models.usage())

    notes += _background_notes(request.background, panel, models)
    seed = secrets.randbelow(1_000_000) if request.seed is None else request.seed
    setup = Setup(
        brief=brief,
        background=request.background,
        panel=panel,
        seed=seed,
        notes=notes,
        retries_follow_up=True,
    )
    if request.dry_run:
        result = DecideResult(status="dry-run", brief=brief, panel=panel, options=brief.options, notes=notes)
        result.forecast = _forecast(setup, models)
    else:
        recorder = DebateRecorder(root, brief.question, models, progress)
        result = await _recorded_debate(setup, recorder, request.files, progress)
    result.usage = models.usage()
    return result


async def replay(folder: Path, progress: Progress) -> DecideResult:
    """The result of a saved debate, worked out again from its answers. No model is needed."""
    saved = SavedDebate(folder)
    return await _replayed(saved, saved.added_follow_up(), progress)


async def add_follow_up(
    folder: Path, kind: str, report: str, models: Models, progress: Progress
) -> DecideResult:
    """Write the document for a saved debate, and save it there. Returns the debate's result with it."""
    saved = SavedDebate(folder)
    document = await from_report(kind, report, await models.active(), progress)
    added = AddedFollowUp(kind=kind, document=document)
    try:
        saved.add_follow_up(added)
    except OSError as error:
        progress.warn(f"A later replay will lack the {kind}: {error}")
    result = await _replayed(saved, added, Progress())
    result.usage = models.usage()
    return result


async def _replayed(saved: SavedDebate, added: AddedFollowUp | None, progress: Progress) -> DecideResult:
    setup = saved.setup()
    if added and added.kind == setup.brief.follow_up:
        # The debate's own try at it failed, which no longer leaves anything undone.
        setup.brief.follow_up = None
    result = await Debate(setup, saved, progress).run()
    result.citations = saved.citations() or check_citations(cited_in(result), None)
    if added and result.brief:
        result.brief.follow_up, result.follow_up = added.kind, added.document
    return result


async def _host_reading(request: DecideRequest, host: Agent, known: str, notes: list[str]) -> Reading:
    try:
        reading = await ask_host(request, host, known)
    except (ModelError, BudgetError) as error:
        reason = shortened(str(error), 300)
        notes.append(f"The host could not draw up the brief, so the words stand as typed: {reason}")
        reading = reading_without_host(request)
    return with_listed_options(request, reading)


def _background_notes(background: str, panel: Panel, models: Models) -> list[str]:
    shown = min(background_limit(models.agent(seat.model).max_chars) for seat in panel.debaters)
    if len(background) <= shown:
        return []
    return [
        f"Of the background's {len(background):,} characters, a debater saw {shown:,}: its start and end."
    ]


async def _recorded_debate(
    setup: Setup, recorder: DebateRecorder, files: Files | None, progress: Progress
) -> DecideResult:
    setup.record = recorder.folder
    recorder.save_setup(setup)
    for option in setup.brief.options:
        progress.note(f"{option.id}: {shortened(option.text, 100)}")
    result = await Debate(setup, recorder, progress, files).run()
    result.citations = check_citations(cited_in(result), files)
    recorder.save_citations(result.citations)
    result.record = recorder.folder
    return result


def _forecast(setup: Setup, models: Models) -> Forecast:
    brief, panel = setup.brief, setup.panel
    # The host may have to break a tie and word the report, and perhaps group proposals and follow up.
    host_calls = 2 + (brief.mode != "fixed-choice") + 2 * bool(brief.follow_up)
    ballots = [seat.model for seat in panel.debaters] * brief.rounds + panel.backups
    # Each ballot may have to be asked for twice.
    calls = 2 * ballots + host_calls * [panel.host]
    specs = list(map(parse_spec, panel.models))
    prices = {name: _call_price(name, setup, models) for name in panel.models}
    usd = sum(prices[name] or 0 for name in calls)
    return Forecast(
        reached={name: parse_spec(name).reached for name in panel.models},
        budget=models.limits,
        calls=len(calls),
        cost_usd=usd if all(map(models.prices.is_known, specs)) else None,
        counted_usd=usd,
        assumptions=[assumption(spec) for spec in specs if models.prices.is_assumed(spec)],
    )


def _call_price(spec: str, setup: Setup, models: Models) -> float | None:
    text = brief_text(setup, models.agent(spec).max_chars) + options_text(setup.brief.options)
    input_tokens = len(text) // CHARS_PER_TOKEN + _INSTRUCTIONS_AND_MEMO_TOKENS
    return models.prices.most_cost(parse_spec(spec), input_tokens, _ANSWER_TOKENS)
