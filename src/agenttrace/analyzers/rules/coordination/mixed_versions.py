from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.wording import listed
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.run import Run


@rule("coordination")
def mixed_versions(run: Run) -> Outcomes:
    """One run was served by two versions of the same service.

    This happens when a deployment lands during a run. The later steps then meet prompts, tools or state that
    the earlier ones did not expect, and the run is evidence about neither version.

    Stays silent on different services, each at its own version.

    Cannot see a change that left the `service.version` resource attribute as it was, or unset.
    """
    for service, seen in run.versions.items():
        if len(seen) > 1:
            span_id = list(seen.values())[-1]
            step = next((step for step in run.steps if step.span_id == span_id), None)
            yield Finding(
                message=f"Versions {listed(seen)} of {service} each served part of this run.",
                fix="Keep a run on the version that began it: pin it, or let old runs drain first.",
                agent=step.agent if step else None,
                span_id=span_id,
                step=step.number if step else None,
                evidence=[Evidence(span, version, "service.version") for version, span in seen.items()],
            )
