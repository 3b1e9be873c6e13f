TRIALS = (*TRAINING, "study/design.py", "pipeline/steps/study_trials.py")


def study_files():
    folders = ["", *(f"{name}/" for name in study().questions)]
    pages = expand(
        "results/study/{folder}{name}",
        folder=folders,
        name=["report.html", "overview.md"],
    )
    both = study().rare_groups and study().measurements
    return [*pages, "results/study/summary.svg"] if both else pages


def trial_settings(question, **source):
    return settings(
        question=question.for_one_source(),
        specs={name: plan.model(name) for name in question.models},
        seed=plan.config.seed,
        **source,
    )


@planned
def imported_code(question):
    return [plan.imported_code(name) for name in question.models]


def trial_files(wildcards):
    question = getattr(study(), wildcards.question)
    if wildcards.question == "rare_groups":
        names = question.datasets
    else:
        names = [f"{kind}/{name}" for kind, name in question.sources]
    return [f"results/study/{wildcards.question}/scores/{name}.json" for name in names]
