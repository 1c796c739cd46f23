"""Make the pipelined scan kernel take small arrays, in small tiles."""

from cumaccess_kernels.cuda.tuning import PipelineTuning

# A tile has 960 elements of 4 bytes, and a few dozen of them fill a team's table of totals.
SMALL = PipelineTuning(64, 3, 64, 60, unroll=2, least_tiles=0, least_bytes=0)


def use_small_pipelines(replace, tuning=SMALL):
    """Replace the planner's tuning by `replace(owner, name, value)`. Return the launches' log."""
    from cumaccess_kernels.cuda.scan import plan

    usual, launch, launches = plan.tuning_for, plan._pipelined, []

    def logged(variant, *arguments):
        launches.append(variant)
        return launch(variant, *arguments)

    replace(plan, "_plan", getattr(plan._plan, "__wrapped__", plan._plan))
    replace(plan, "tuning_for", lambda card: usual(card)._replace(pipeline=(tuning,)))
    replace(plan, "_pipelined", logged)
    return launches
