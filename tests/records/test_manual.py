import re

import support

from intellicare.records import rules, settings
from intellicare.records.abstraction import task_config


def read_page(name):
    return (support.ROOT / "docs/records" / name).read_text()


def test_manual_explains_every_parameter_and_check():
    values = support.load_param_values(file=settings.DEFAULTS)
    keys = {f"{name}.{key}" for name in values.keys() - {"llm", "compute"} for key in values[name]}
    assert keys <= set(re.findall(r"`([\w.]+)`", read_page("parameters.md")))
    assert set(rules.CHECKS) <= set(re.findall(r"`(\w+)`", read_page("rules.md")))


def test_manual_examples_load(tmp_path):
    for name in ("abstraction", "rules"):
        (tmp_path / name).write_text(re.search(r"```yaml\n(.*?)```", read_page(f"{name}.md"), re.DOTALL)[1])
    assert task_config.load_tasks([str(tmp_path / "abstraction")])[0].source.specialties == ["neurology"]
    assert rules.load_rules([str(tmp_path / "rules")])[-1].name == "insulin-after-diabetes"
