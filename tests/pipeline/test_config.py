from pathlib import Path

import numpy as np
import pytest
from snakemake.cli import parse_config

from nonsmooth.errors import InputError
from nonsmooth.experiment.rivals import build_estimator, fit_estimator
from nonsmooth.pipeline.config_files import module_config, project_config, read_yaml
from nonsmooth.pipeline.plan import Plan
from nonsmooth.pipeline.schema import schemas
from nonsmooth.project import ROOT, init


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    init(tmp_path)
    monkeypatch.chdir(tmp_path)


def plan(text="seed: 0", **entries):
    Path("override.yaml").write_text(text)
    return Plan(project_config([Path()], ["override.yaml"], entries))


def use_all_of(plan):
    assert plan.study
    plan.dataset("HandOutlines")
    for model in plan.models("extensions/", "table_01"):
        plan.imported_code(model)


def scenario(settings):
    return f"scenarios: {{s: {{dataset: HandOutlines, {settings}}}}}"


def regression(settings, reading=""):
    dataset = f"datasets: {{d: {{file: a.csv, task: regression, {reading}}}}}"
    return f"{dataset}\nscenarios: {{s: {{dataset: d, {settings}}}}}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scenarois: {}", "scenarois: unknown key. Did you mean 'scenarios'?"),
        (
            "scenarios: {s: {Dataset: x}}",
            "scenarios.s.Dataset: unknown key. Did you mean 'dataset'",
        ),
        ("scenarios: {s: {swap: true}}", "scenarios.s.dataset: is missing"),
        (scenario("sweep: {dataset: [Coffee]}"), "has `dataset` and also sweeps it"),
        (
            "scenarios: {s: {sweep: {dataset: [Coffee, Cofee]}}}",
            "scenarios.s.sweep.dataset: there is no data set 'Cofee'. Did you mean 'Coffee'",
        ),
        ("scenarios: {s: {sweep: {dataset: [Beef, function_abs]}}}", "are of different tasks"),
        (scenario("score: f1_makro"), "Did you mean 'f1_macro'"),
        (scenario("score: r2"), "scenarios.s.score: does not suit its task"),
        (scenario("score: seconds"), "scenarios.s.score: does not suit its task"),
        (scenario("columns: [neg_log_loss]"), "needs probabilities, and mse gives only decision"),
        ("models: {m: {kind: uniform, tune: {C: [1]}}}", "models.m.tune.C is no setting"),
        ("models: {m: {kind: uniform, tune: {tol: [-1]}}}", "models.m.tune.tol"),
        ("models: {m: {kind: uniform, tol: 1, tune: {tol: [2]}}}", "is also set to one value"),
        (regression("swap: true", "ordered: true, test_share: 0.2"), "scenarios.s.swap: would"),
        ("scenarios: {s: }", "scenarios.s: is nothing. Write a mapping"),
        (
            "scenarios: {s: {dataset: handoutline}}",
            "no data set 'handoutline'. Did you mean 'HandO",
        ),
        ("scenarios: {../up: {dataset: HandOutlines}}", "scenarios.../up: is not a safe name"),
        ('scenarios: {"a\\n": {dataset: HandOutlines}}', "is not a safe name"),
        ("scenarios: {2024: {dataset: HandOutlines}}", "scenarios.2024: YAML does not read"),
        ("scenarios: {TABLE_01: {dataset: HandOutlines}}", "differs from table_01 only in case"),
        (scenario("models: [msee]"), "scenarios.s.models: there is no model 'msee'. Did you mean"),
        (scenario("random: many"), "scenarios.s.random: is 'many'. Write a whole number."),
        (scenario("random: 2.5"), "Write a whole number."),
        (scenario("random: 9, repeats: 1000000"), "repeats: is 1000000. Make it at most 10000."),
        (scenario("folds: 1"), "scenarios.s.folds: is 1. Make it at least 2."),
        (scenario("nested: true"), "scenarios.s.nested: unknown key"),
        (scenario("sweep: {random: 5}"), "s.sweep.random: is 5. Write a list"),
        (scenario("sweep: {random: [5, 1]}"), "s.sweep.random.1: is 1. Make it at least 2."),
        (scenario("sweep: {random: [5, 5]}"), "lists 5 twice"),
        (scenario("sweep: {randon: [5]}"), "cannot be swept. Did you mean 'random'?"),
        (scenario("sweep: {tail_share: [0]}"), "tail_share: has no effect on its models, mse,"),
        (scenario("sweep: {svc.C: [1]}"), "'svc' is not among its models"),
        (scenario("sweep: {mse.rcond: [0.1]}"), "s.sweep.mse.rcond has no effect on the toolbox"),
        (scenario("sweep: {max_iter: [5, many]}"), "scenarios.s.sweep.max_iter is 'many'"),
        (scenario("random: 9, sweep: {first_per_class: [[2, 2]]}"), "has both first_per_class"),
        (scenario("folds: 100, repeats: 2000"), "past the limit of 100,000"),
        (scenario("reference: manhattan"), "no model in this scenario called 'manhattan'"),
        (scenario("columns: [rmse, p]"), "s.columns: its table would show no score"),
        (scenario("models: [logistic], sweep: {C: [1]}"), "write logistic.C."),
        (scenario("score: rmse"), "does not suit its task. Use one of: accuracy,"),
        (scenario("columns: [acuracy]"), "Did you mean 'accuracy'?"),
        (regression(""), "its data set has no test rows. Add `test_share`"),
        (regression("folds: 5, label_noise: 0.1"), "label_noise: needs classes"),
        (regression("folds: 5, models: [regularized_uniform]"), "which needs classes"),
        (regression("folds: 5", "weight: w"), "datasets.d.weight: no model uses it"),
        (
            regression("folds: 5, models: [w]") + "models: {w: {kind: uniform, weighted: true}}",
            "models.w.weighted: the data set d has no weights",
        ),
        ("models: {w: {kind: least_squares, weighted: true}}", "cannot be combined with least sq"),
        ("models: {manhattan: {quantile: 0.9}}", "quantile is a setting of regressors"),
        (scenario("repeats: 3"), "every repeat would be the same"),
        (scenario("random: 9, first_per_class: [2, 2]"), "has both first_per_class and random"),
        (scenario("first_per_class: [2, 0]"), "first_per_class.1: is 0. Make it at least 1."),
        (scenario("prune: {count: 1, tolerance: 1}"), "give either count or tolerance"),
        (scenario("prune: {tolerance: .nan}"), "Write a number."),
        (scenario("pool: true"), "leaves no test rows"),
        (scenario("compare_with: table_13"), "no published table 'table_13'"),
        ("models: {m: {kind: Uniform}}", "models.m.kind: 'Uniform' is not known. Did you mean 'un"),
        ("models: {m: {kind: mse, tie_break: basic}}", "models.m.tie_break has no effect"),
        ("models: {m: {kind: uniform, seeds: 3}}", "draws no random numbers"),
        ("models: {m: {kind: manhattan, tie_break: solver}}", "takes min_norm or basic"),
        (
            "models: {m: {kind: uniform, activation: relu, weight_decay: 0.1}}",
            "weight_decay",
        ),
        ("models: {m: {kind: estimator}}", "models.m.import: is missing"),
        ("models: {mse: {kind: estimator, import: sklern.svm.SVC}}", "no module 'sklern'"),
        ("models: {m: {kind: uniform, n_starts: 3}}", "models.m.n_starts has no effect"),
        ("models: {m: {kind: uniform, hidden_units: 2, tolerance: 0.01}}", "tolerance has no eff"),
        ("models: {m: {kind: uniform, standardize: true}}", "standardize: does not apply"),
        ("datasets: {HandOutlines: {train: a.csv, test: b.csv}}", "there is no file 'a.csv'"),
        ("datasets: {d: {train: a.csv}}", "datasets.d.test: is missing"),
        ("only: [table_4]", "only: there is no scenario 'table_4'. Did you mean 'table_04'?"),
        ("default_models: [mse, mse]", "lists 'mse' twice"),
        ("study: {values: [whole]}", "study.values.0: 'whole' is not allowed. Write `all`"),
        ("study: {models: [mse, ridge]}", "study.subject: there is no entry in study.models"),
    ],
)
def test_one_line_names_the_key_and_the_fix(text, message):
    with pytest.raises(InputError) as raised:
        use_all_of(plan(text))
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


def test_too_many_scenarios_are_refused():
    many = {f"s{number}": {"dataset": "HandOutlines"} for number in range(2001)}
    with pytest.raises(InputError, match="at most 2000"):
        plan(scenarios=many)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("[010, 012, 08, 1_000]", [10, 12, 8, 1000]),
        ("[1e-5, 1e3, 1.0, '12']", [1e-5, 1000, 1.0, "12"]),
        ("[2024-13-45, 2024-01-02, 12:30, no]", ["2024-13-45", "2024-01-02", "12:30", False]),
    ],
)
def test_values_are_read_as_typed(typed, meant):
    Path("x.yaml").write_text(f"key: {typed}")
    assert repr(read_yaml("x.yaml")["key"]) == repr(meant)


def test_the_command_line_gives_what_a_file_does():
    model = (
        "{m: {kind: estimator, import: a.B, title: '1e5', "
        "params: {dummy: false, C: 10, tol: 1e-3, weights: {1: 5}, none: null, name: l2}}}"
    )
    split = "{s: {dataset: HandOutlines, first_per_class: [010, 12], swap: False}}"
    entries = parse_config([f"models={model}", f"scenarios={split}"])
    assert plan(**entries).written == plan(f"models: {model}\nscenarios: {split}").written


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a: 1\nb:\n  c: 1\n  c: 2\n", "line 4: the key 'c' appears twice"),
        (b"a:\n\tb: 1\n", "line 2"),
        ("title: café".encode("cp1252"), "Save it as UTF-8"),
        (b"a: &a\n  b: [*a]\n", "line 1: .*recursive"),
        (b"", "holds no settings"),
    ],
)
def test_a_broken_file_is_named(content, message):
    Path("x.yaml").write_bytes(content)
    with pytest.raises(InputError, match=f"x.yaml.*{message}"):
        read_yaml("x.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same(encoding):
    path = Path("config/config.yaml")
    clean = read_yaml(path)
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert read_yaml(path) == clean


def test_the_two_files_cannot_disagree():
    with Path("config/study.yaml").open("a") as file:
        file.write("  mse: {kind: uniform}\n")
    with pytest.raises(InputError, match=r"models\.mse: is set differently"):
        plan()


def test_an_entry_never_takes_on_the_settings_of_its_namesake():
    own = {"kind": "estimator", "import": "sklearn.linear_model.LogisticRegression"}
    assert plan(models={"logistic": own}).written["models"]["logistic"] == own
    path = Path("config/config.yaml")
    path.write_text(path.read_text().replace("\nmodels:\n", f"\nmodels:\n  logistic: {own}\n"))
    with pytest.raises(InputError, match=r"models\.logistic: is set differently"):
        plan()


def test_what_a_run_does_not_use_need_not_be_there():
    Path("config/config.yaml").write_text(
        "datasets: {d: {sktime: GunPoint}, absent: {train: a.csv, test: b.csv}}\n"
        "models: {mse: {kind: mse}}\ndefault_models: [mse]\nscenarios: {s: {dataset: d}}"
    )
    assert plan().scenarios("") == ["s"]
    with pytest.raises(InputError, match=r"study\.models: there is no model"):
        use_all_of(plan())


def test_params_reach_the_estimator_as_written():
    model = (
        "{kind: estimator, import: sklearn.svm.SVC, params: {class_weight: {1: 5}, max_iter: 1e0}}"
    )
    estimator = build_estimator(plan(f"models: {{m: {model}}}").model("m").rival, seed=3)
    assert (estimator.class_weight, estimator.random_state) == ({1: 5}, 3)
    X = np.random.default_rng(0).normal(size=(30, 2))
    assert fit_estimator(estimator, X, np.arange(30) % 2) == "warned"


def test_published_values_stand_only_beside_the_papers_split():
    def published(text, name):
        return plan(text).published(name)

    assert published("seed: 0", "table_04").replicated
    beside = "scenarios: {s: {dataset: HandOutlines, compare_with: table_04}}"
    assert not published(beside, "s").replicated
    assert published("scenarios: {table_04: {first_per_class: [30, 10]}}", "table_04") is None
    assert published("datasets: {HandOutlines: {ucr: Coffee}}", "table_01") is None


def test_own_files_get_a_model_for_overlapping_classes_by_default():
    own = "datasets: {d: {train: a.csv, test: b.csv}}\nscenarios: {s: {dataset: d}}\n"
    assert "regularized_uniform" in plan(own).models("", "s")
    assert "regularized_uniform" not in plan(own).models("", "table_01")
    assert plan(own + "default_models: [mse]").models("", "s") == ["mse"]


def test_that_model_is_the_default_of_a_config_without_the_key():
    path = Path("config/config.yaml")
    path.write_text(path.read_text("utf-8").replace("\nown_data_models:", "\n#"), "utf-8")
    own = "datasets: {d: {train: a.csv, test: b.csv}}\nscenarios: {s: {dataset: d}}\n"
    assert "regularized_uniform" in plan(own).models("", "s")
    assert "regularized_uniform" not in plan(own + "own_data_models: []").models("", "s")


def test_a_module_runs_only_the_scenarios_that_it_is_given():
    given = {"scenarios": {"s": {"dataset": "HandOutlines", "prune": {"tolerance": "1e-5"}}}}
    assert Plan(module_config(given)).scenarios("") == ["s"]
    assert "table_01" in Plan(module_config({})).scenarios("")


def test_init_keeps_the_users_files(tmp_path):
    Path("config/config.yaml").write_text("mine")
    Path("config/small.yaml").unlink()
    assert init(tmp_path) == [tmp_path / "config/small.yaml"]
    assert Path("config/config.yaml").read_text() == "mine"


def test_every_key_is_documented():
    def keys(node):
        if isinstance(node, dict):
            yield from node.get("properties", {})
            for child in node.values():
                yield from keys(child)

    pages = ["config/README.md", "docs/reference/settings.md"]
    manual = "".join((ROOT / page).read_text("utf-8") for page in pages)
    for schema in schemas().values():
        for key in keys(schema):
            assert f"`{key}`" in manual, key


def test_a_folder_without_extensions_yaml_has_none_of_its_scenarios():
    assert "function_runge" in plan().functions()
    Path("config/extensions.yaml").unlink()
    assert not plan().functions()


def test_a_module_has_the_packaged_extensions():
    assert "function_runge" in Plan(module_config({})).functions()


def test_default_models_need_to_suit_only_the_scenarios_that_run():
    models = "models: {q: {kind: manhattan, quantile: 0.9}}\ndefault_models: [q]\n"
    planned = plan(f"{regression('folds: 5')}{models}only: [s]")
    assert planned.models("", "s") == ["q"]
    with pytest.raises(InputError, match="setting of regressors"):
        planned.models("", "table_01")


def test_columns_meant_for_classes_leave_a_regression_its_own():
    planned = plan(regression("folds: 3") + "columns: [accuracy, p]")
    assert planned.config.columns_of("table_01") == ["accuracy", "p"]
    assert planned.config.columns_of("s") is None


@pytest.mark.parametrize(
    ("reading", "model", "score"),
    [
        ("", "", "max_error"),
        ("", "quantile: 0.9", "pinball"),
        ("weight: w", "weighted: true", "weighted_max_error"),
    ],
)
def test_the_default_score_suits_what_the_models_fit(reading, model, score):
    models = f"models: {{m: {{kind: manhattan, {model}}}}}"
    assert plan(regression("folds: 3, models: [m]", reading) + models).score("s") == score


def test_different_quantiles_are_not_ranked_against_each_other():
    swept = "{models: [manhattan], sweep: {dataset: [function_abs], quantile: [0.1, 0.9]}}"
    with pytest.raises(InputError, match="pinball losses of different quantiles"):
        plan(f"scenarios: {{s: {swept}}}")
