"""``shapline explain``: Shapley values of an agent's states."""

import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Option

from ..engine.core.progress import watched_job
from .options import AgentSource, AsJson, Seed, Setup, Workers, with_setup
from .output import print_json, print_table, tell


@with_setup
def explain(
    agent: AgentSource,
    setup: Setup,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="X.npz", help="Save states, values, base and output."),
    ] = None,
    states: Annotated[
        Path | None,
        Option("--states", metavar="F", help="The states to explain, and the background too."),
    ] = None,
    count: Annotated[
        int,
        Option("--count", metavar="N", min=1, help="Without --states: how many visited states."),
    ] = 4000,
    seed: Seed = 0,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Compute on-manifold Shapley values, and rank the features by them."""
    import numpy as np

    from ..engine.core.files import atomic_write, check_writable
    from ..engine.core.workers import WorkerPool
    from ..engine.methods.explain import explain_agent
    from .opening import open_agent_states, open_source, tell_notes

    with WorkerPool(workers) as pool:
        opened = open_source(agent, setup, pool, "agent")
        loaded = opened.trusted_agent()
        if output:
            check_writable(output, [*opened.inputs, states] if states else opened.inputs)
        if states:
            loaded, rows = open_agent_states(states, loaded, pool)
        else:
            opened.trusted_environment()
            rows = None
        with closing(loaded.agent):
            tell_notes(opened)
            start = time.perf_counter()
            with watched_job() as job:
                result = explain_agent(
                    loaded.agent, loaded.environment, pool, job, rows, count, seed
                )
            seconds = time.perf_counter() - start

    task = loaded.task
    names = task.feature_names
    by_output = [result.only(span).importance for span in task.score_spans]
    if output:
        arrays = {name: getattr(result, name) for name in ("states", "values", "base", "output")}
        arrays |= {"features": names, "actions": task.score_names}
        arrays["outputs"] = [o.name for o in task.outputs for _ in range(o.n_scores)]
        if result.errors is not None:
            arrays["errors"] = result.errors
        with atomic_write(output) as stream:
            np.savez(stream, **arrays)
        tell(f"Saved {output}")
    if as_json:
        print_json(
            {
                "seconds": seconds,
                "states": len(result.states),
                "features": names,
                "importance": result.importance,
                "outputs": task.output_names,
                "output_importance": by_output,
                "base": result.base,
                "sampled": result.sampled,
                "coalitions": result.coalitions,
                "seed": seed,
            }
        )
        return
    how = f"{result.coalitions:,} sampled combinations" if result.sampled else "every combination"
    explained = f"{len(result.states):,} state{'s' * (len(result.states) != 1)}"
    print(f"{explained} explained from {how} of features, in {seconds:.1f} s.\n")
    headings, columns = ["Share"], [result.importance]
    if len(task.outputs) > 1:
        headings, columns = [*headings, *task.output_names], [*columns, *by_output]
    ranked = sorted(zip(names, *columns, strict=True), key=lambda row: -row[1])
    cells = [(name, *(f"{share:.1%}" for share in shares)) for name, *shares in ranked]
    print_table([("Feature", *headings), *cells])
    print("\nA share says how informative a feature is, not whether the agent reads it.")
