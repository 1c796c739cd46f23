"""Make the scan kernels for large arrays take small ones."""

from cumaccess_kernels.cuda.tuning import MarchingScanTuning, Pipelines, PipelineTuning


def small_pipelines(kibibytes=16, teams=3, threads=64):
    """With the defaults, a tile has 1,344 elements of 4 bytes."""
    rows = (PipelineTuning(64, teams, threads, unroll=2, least_fill=0),)
    return {"pipelines": Pipelines(rows, rows, (), (kibibytes + 1) << 10, 0, 0, 0)}


SMALL_MARCHES = {
    "marching_scan": (MarchingScanTuning((0, 64), 0, 9, 16, 64, 1, steps=4, bytes=24, ahead=8),)
}


def retune_scans(replace, changes):
    """Change the planner's tuning by `replace(owner, name, value)`. Return a log of variants."""
    from cumaccess_kernels.cuda.scan import plan

    usual, variants = plan.tuning_for, []

    def logged(launch):
        return lambda variant, *rest: variants.append(variant) or launch(variant, *rest)

    replace(plan, "_plan", getattr(plan._plan, "__wrapped__", plan._plan))
    replace(plan, "tuning_for", lambda card: usual(card)._replace(**changes))
    for name in "_pipelined", "_marching":
        replace(plan, name, logged(getattr(plan, name)))
    return variants
