def study_files():
    folders = ["", *(f"{key}/" for key in study().questions)]
    pages = expand(
        "results/study/{folder}{name}",
        folder=folders,
        name=["report.html", "overview.md"],
    )
    both = study().rare_groups and study().measurements
    return [*pages, "results/study/summary.svg"] if both else pages


def trial_files(key):
    question = study().question(key)
    return [
        f"results/study/trials/{key}/{kind}/{name}/{batch}.json"
        for kind, name in question.sources
        for batch in question.batches
    ]


def batch_models(wildcards):
    return study().question(wildcards.question).batches[wildcards.batch]


def page_settings(key):
    """The page quotes its own part of the config. The first question's is `study` itself."""
    further, models = study().questions, study().question(key).models
    own = [name for name in plan.written["study"] if name not in further]
    return settings(
        key=key,
        question=study().question(key),
        specs={name: plan.model(name) for name in models},
        seed=plan.config.seed,
        config=plan.excerpt(study=[key] if key in further else own, models=models),
    )
