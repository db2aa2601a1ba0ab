"""Renders a review as a pull-request comment.

The most important sections come first, and have the first claim on the comment's limited length.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import quote

from pulumi_accelerators.plan.describe import counted, describe, some
from pulumi_accelerators.report import layouts
from pulumi_accelerators.report.cost_changes import CostChange
from pulumi_accelerators.report.disruptions import Disruption
from pulumi_accelerators.report.gpu_totals import GpuTotal, gpu_totals
from pulumi_accelerators.report.markdown import block, code, codes, collapsed, listing, prose, table, within
from pulumi_accelerators.report.preview import Step
from pulumi_accelerators.report.review import Location, Review
from pulumi_accelerators.report.sizing import arithmetic
from pulumi_accelerators.report.text import dollars, per_month
from pulumi_accelerators.rollout.plan_diff import PlanState

LIMIT = 60_000
"""The most characters in a comment. GitHub refuses more than 65,536."""

_DISRUPTIONS_MAX_CHARS = 39_000
_SECTION_OVERHEAD = 1_000
"""The characters reserved for a section's heading, code fences and count of omitted lines."""
_DRAWING_WIDTH = 63
_ROWS_PER_POOL = 4


def comment(review: Review, failed_gates: Sequence[str] = ()) -> str:
    # The marker is the first line, where a workflow looks for it to find the comment that it made before.
    marker = f"<!-- accelerators:{quote((review.stack or '')[:200], errors='replace')} -->"
    title = f"{marker}\n### Accelerators{f': {code(review.stack)}' if review.stack else ''}"
    if review.errors:
        lines = (f"  {line}" for error in review.errors for line in _shortened(error.splitlines()))
        verdict = "> [!CAUTION]\n> **The preview failed**, so cost and disruptions are not known."
        return f"{title}\n\n{verdict}\n\n{block(lines, 10_000)}\n"
    parts = [title, *_headline(review, failed_gates), *_disruption_sections(review)]
    sections = (
        _pods,
        _team_costs,
        _workload_costs,
        _gpus,
        _workloads,
        _sizing,
        _queues,
        _layouts,
        _advice,
        _warnings,
        _resources,
    )
    for index, section in enumerate(sections):
        remaining = LIMIT - sum(len(part) + 2 for part in parts)
        if (max_chars := remaining // (len(sections) - index) - _SECTION_OVERHEAD) > 0:
            parts.append(section(review, max_chars))
    return "\n\n".join(filter(None, parts)) + "\n"


def _shortened(lines: list[str]) -> list[str]:
    """Omits the middle of a long error. The end is kept, since a traceback ends with its cause."""
    return lines if len(lines) <= 30 else [*lines[:15], f"… {len(lines) - 25:,} lines", *lines[-10:]]


def _headline(review: Review, failed_gates: Sequence[str]) -> Iterator[str]:
    if not (review.own_changes or review.other_changes):
        yield "**No changes.**"
    if review.components:
        yield table(["", "Before", "After", "Change"], list(_totals(review)), 5_000)
    elif review.own_changes or review.other_changes:
        yield f"Change in monthly cost: {_signed_dollars(review.monthly_change)}."
    yield " ".join(_caveats(review))
    if failed_gates:
        yield "> [!CAUTION]\n" + "\n>\n".join(f"> **Gate failed:** {prose(gate)}" for gate in failed_gates)


def _totals(review: Review) -> Iterator[list[str]]:
    before, after = review.before, review.after
    partial = " (partial)" if review.partial else ""
    costs = [_cost(bill.priced, bill.unpriced) for bill in (before, after)]
    yield [f"Monthly cost{partial}", *costs, _signed_dollars(review.monthly_change)]
    if any(
        (bill.ceiling, bill.unpriced_at_ceiling) != (bill.priced, bill.unpriced) for bill in (before, after)
    ):
        costs = [_cost(bill.ceiling, bill.unpriced_at_ceiling) for bill in (before, after)]
        yield [f"At `max_replicas`{partial}", *costs, _signed_dollars(review.monthly_ceiling_change)]
    if (before.dearest, after.dearest) != (before.ceiling, after.ceiling):
        was, now = before.dearest, after.dearest
        costs = ["unknown" if b.dearest is None else _cost(b.dearest, b.unpriced) for b in (before, after)]
        is_known = was is not None and now is not None and before.unpriced == after.unpriced
        rise = per_month((now or 0) - (was or 0)) if is_known else None
        yield [f"On the dearest fallbacks{partial}", *costs, _signed_dollars(rise)]
    yield _count(f"GPUs{partial}", before.gpus.total(), after.gpus.total())


def _cost(hourly_usd: float, unpriced: Counter[str]) -> str:
    known = dollars(per_month(hourly_usd))
    return known if not unpriced else f"{known} + unknown" if hourly_usd else "unknown"


def _count(label: str, was: int, now: int) -> list[str]:
    return [label, f"{was:,}", f"{now:,}", f"**{now - was:+,}**" if now != was else "none"]


def _caveats(review: Review) -> Iterator[str]:
    if review.hides_unchanged:
        yield "Totals are partial, as the preview leaves out plans that stay. Run it with `--show-sames`."
    if review.uncosted:
        names = codes([step.name for step in review.uncosted], 3)
        yield f"Totals are partial: resources outside a component have no plan, and so no cost ({names})."
    if unpriced := sorted(review.before.unpriced | review.after.unpriced):
        yield f"No price is known for {codes(unpriced, 3)}. Give one in `prices`."


def _signed_dollars(usd: float | None) -> str:
    if usd is None:
        return "**unknown**"
    return f"**{'+' if usd > 0 else '-'}{dollars(abs(usd))}**" if usd else "none"


def _disruption_sections(review: Review) -> Iterator[str]:
    if review.disruptions:
        yield "#### ⚠️ Disruptions"
        yield _disruptions(review.disruptions)
    elif review.own_changes:
        yield "No workload, endpoint or queue is disrupted."
    if others := review.other_changes:
        gone = [step for step in others if step.op in ("delete", "replace")]
        lines = [f"- **{step.op.capitalize()}s** {code(step.name)} ({code(step.type)})" for step in gone]
        yield f"Other providers: {_count_by_operation(others)}."
        yield listing(lines, 5_000)


def _disruptions(found: Sequence[Disruption]) -> str:
    """Lists the disruptions, grouped by the workloads that they affect.

    If the list is too long for the comment, its lists of names are shortened first. After that, entries are
    omitted, and a last line names their workloads.
    """
    by_affected = defaultdict(list)
    for each in found:
        by_affected[each.workloads or each.resources].append(each)
    for max_items in (10_000, 200, 20, 3):
        entries = [_entry(affected, group, max_items) for affected, group in by_affected.items()]
        if sum(len(entry) + 1 for entry in entries) <= _DISRUPTIONS_MAX_CHARS:
            return "\n".join(entries)
    kept = within(entries, _DISRUPTIONS_MAX_CHARS // 3)
    rest = list(by_affected)[len(kept) :]
    names = sorted({name for affected in rest for name in affected})
    named = len(within((f"{code(name)}," for name in names), _DISRUPTIONS_MAX_CHARS * 2 // 3))
    more = sum(len(by_affected[affected]) for affected in rest)
    tail = f"- **{more:,} more**, which `accelerators report --json` lists, hit {codes(names, named)}"
    return "\n".join([*kept, tail])


def _entry(affected: Sequence[str], group: Sequence[Disruption], max_items: int) -> str:
    lines = []
    for each in group[:max_items]:
        what = each.what.rstrip(".")
        where = f" ({codes(each.resources, 3)})" if each.workloads and each.resources else ""
        cause = f" Cause: {codes(each.causes, min(max_items, 10))}." if each.causes else ""
        lines.append(f"{prose(what[:1].upper() + what[1:])}{where}.{cause}")
    if len(group) > max_items:
        lines.append(f"… and {len(group) - max_items:,} more.")
    who = f"- **{codes(affected, max_items)}**"
    return f"{who}: {lines[0]}" if len(lines) == 1 else "\n  - ".join([who, *lines])


def _count_by_operation(steps: Sequence[Step]) -> str:
    return ", ".join(f"{count:,} to {op}" for op, count in sorted(Counter(s.op for s in steps).items()))


def _pods(review: Review, max_chars: int) -> str:
    """Workloads whose Pods change alike share one entry."""
    alike: dict[tuple[bool, str, tuple[str, ...]], list[str]] = defaultdict(list)
    for each in (change for component in review.components for change in component.pods):
        alike[not each.required, each.advice, each.diff].append(each.workload)
    entries = [
        f"**{codes(names, 20)}**: {prose(advice)}\n" + (f"\n{block(diff, 3_000, 'diff')}\n" if diff else "")
        for (_, advice, diff), names in sorted(alike.items(), key=lambda item: item[0][0])
    ]
    return "#### Pods\n\n" + listing(entries, max_chars).rstrip() if entries else ""


def _team_costs(review: Review, max_chars: int) -> str:
    costs = review.costs.by_team
    return "#### Monthly cost by team\n\n" + _cost_table("Team", costs, max_chars) if costs else ""


def _workload_costs(review: Review, max_chars: int) -> str:
    """Those that change come first. Most comments have many that do not, so these are folded away."""
    costs = review.costs.by_workload
    changed = {name: each for name, each in costs.items() if each.is_change}
    others = {name: each for name, each in costs.items() if name not in changed}
    parts = [_cost_table("Workload", changed, max_chars // 2)] if changed else []
    if others and (changed or review.own_changes):
        summary = f"{counted(len(others), 'workload')} with no change in cost"
        parts.append(collapsed(summary, _cost_table("Workload", others, min(max_chars // 2, 2_000))))
    return "\n\n".join(["#### Monthly cost by workload", *parts]) if parts else ""


def _cost_table(noun: str, costs: Mapping[str, CostChange], max_chars: int) -> str:
    varies = any(
        (each.before, each.after) != (each.ceiling_before, each.ceiling_after) for each in costs.values()
    )
    rows = []
    for name, each in sorted(
        costs.items(), key=lambda item: (-abs(item[1].change or 0), -(item[1].after or 0))
    ):
        ceilings = dict.fromkeys(map(dollars, (each.ceiling_before, each.ceiling_after)))
        cells = [code(name), dollars(each.before), dollars(each.after), _signed_dollars(each.change)]
        rows.append([*cells, " → ".join(ceilings)] if varies else cells)
    return table([noun, "Before", "After", "Change", *["At `max_replicas`"] * varies], rows, max_chars)


def _gpus(review: Review, max_chars: int) -> str:
    before, after = (
        gpu_totals(getattr(each.diff, side).plan for each in review.components)
        for side in ("before", "after")
    )
    has_limits = any(total.limits for total in after.values())
    rows = []
    for gpu in sorted(before.keys() | after.keys()):
        was, now = before.get(gpu, GpuTotal()), after.get(gpu, GpuTotal())
        limits = [*now.limits_in_words(reservations=False), *now.limits_in_words(reservations=True)]
        counts = _edited(was.count, now.count), _edited(was.max_count, now.max_count)
        rows.append([code(gpu), *counts, *([prose(some(limits))] if has_limits else [])])
    heads = [
        "GPU",
        "Guaranteed",
        "Ceiling",
        *(["Quota and reservations, at the ceiling"] if has_limits else []),
    ]
    return "#### GPUs\n\n" + table(heads, rows, max_chars) if rows else ""


def _edited(was: int, now: int) -> str:
    return f"{now:,}" if was == now else f"{was:,} → **{now:,}**"


def _workloads(review: Review, max_chars: int) -> str:
    rows = [
        [
            f"{code(each.workload)} in {code(each.component)}",
            _location(each.before),
            _location(each.after),
            codes(each.edits, 5) if each.before and each.after else "added" if each.after else "removed",
        ]
        for each in review.workloads
    ]
    return (
        "#### Workloads\n\n" + table(["Workload", "Before", "After", "Edit"], rows, max_chars) if rows else ""
    )


def _sizing(review: Review, max_chars: int) -> str:
    """The arithmetic of the workloads that are new, edited or sized differently."""
    entries = []
    for diff in (component.diff for component in review.components):
        plan = diff.after.plan
        for name, sizing in plan.sizings.items():
            if sizing == diff.before.plan.sizings.get(name) and not diff.edits(name):
                continue
            share, stated = plan.parts[name].share if name in plan.parts else 1, diff.after.workloads[name]
            loads = (stated.get(field) for field in ("load", "max_load"))
            load, max_load = (share * each if isinstance(each, int | float) else None for each in loads)
            said = [
                *arithmetic(plan, name, load, max_load),
                *(sizing.serving.assumptions if sizing.serving else ()),
            ]
            entries.append("\n  - ".join([f"- **{code(name)}**", *map(prose, said)]))
    return "#### Sizing\n\n" + listing(entries, max_chars) if entries else ""


def _location(location: Location | None) -> str:
    if location is None:
        return ""
    burst = f" to {location.max_replicas:,}" if location.max_replicas > location.replicas else ""
    return prose(f"{location.replicas:,}{burst} on {location.hardware}")


def _queues(review: Review, max_chars: int) -> str:
    rows = [[code(each.queue), prose(each.before or ""), prose(each.after or "")] for each in review.queues]
    return "#### Queues\n\n" + table(["Queue", "Before", "After"], rows, max_chars) if rows else ""


def _layouts(review: Review, max_chars: int) -> str:
    lines = []
    for component in review.components:
        for id in sorted(component.diff.before.plan.pools.keys() | component.diff.after.plan.pools.keys()):
            before, after = _layout_lines(component.diff.before, id), _layout_lines(component.diff.after, id)
            if before != after:
                lines.append(f"@@ {component.name}: {id} @@")
                lines += [f"- {line}" for line in before] + [f"+ {line}" for line in after]
    return "#### GPU layouts\n\n" + block(lines, max_chars, "diff") if lines else ""


def _layout_lines(state: PlanState, id: str) -> list[str]:
    pool = state.plan.pools.get(id)
    if pool is None or not pool.offer.shape.gpu or pool.offer.shape.exclusive:
        return []
    allocations = {**pool.retained, **state.residents[id]}
    rows = list(itertools.islice(layouts.rows(pool, allocations), _ROWS_PER_POOL + 1))
    lines = [f"{pool.count:,} of {describe(pool.offer)}"]
    for row in rows[:_ROWS_PER_POOL]:
        lines.append(f"{row.label:>11} {''.join(text for _, text in layouts.cells(row, _DRAWING_WIDTH))}")
    return lines + [f"{'…':>11}"] * (len(rows) > _ROWS_PER_POOL)


def _advice(review: Review, max_chars: int) -> str:
    if not review.monthly_saving:
        return ""
    where = codes([component.name for component in review.components if component.saving], 3)
    return (
        f"A fresh plan would save **{dollars(review.monthly_saving)} a month**. "
        f"To let workloads move, give `replan` a new value in {where}. `max_moves` limits how many do."
    )


def _warnings(review: Review, max_chars: int) -> str:
    lines = [f"- Warning: {prose(warning)}" for warning in review.warnings]
    return collapsed(counted(len(lines), "warning"), listing(lines, max_chars)) if lines else ""


def _resources(review: Review, max_chars: int) -> str:
    steps = [step for step in review.own_changes if step.state.custom]
    rows = [
        [
            step.op,
            step.type.rpartition(":")[2] if step.type.rpartition(":")[2].isalnum() else code(step.type),
            code(step.name),
            codes(sorted(step.detailed_diff or step.diff_reasons or ()), 4),
        ]
        for step in sorted(steps, key=lambda step: (step.op == "create", step.urn))
    ]
    body = table(["Step", "Type", "Name", "Fields"], rows, max_chars)
    return collapsed(f"Resources: {_count_by_operation(steps)}", body) if rows else ""
