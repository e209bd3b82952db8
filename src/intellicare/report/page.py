"""Writing the report directory: one self-contained page, and its tables and figures as separate files."""

import base64
from collections.abc import Callable, Sequence
from pathlib import Path

import jinja2

from intellicare.report import (
    checklist,
    clinical_sections,
    cross_validation,
    input_sections,
    llm_sections,
    manuscript,
    result_sections,
    study_sections,
    training_size,
    wording,
)
from intellicare.report.blocks import (
    ReportCell,
    ReportFigure,
    ReportSection,
    ReportTable,
    escape_markdown,
    render_latex,
    render_markdown,
)
from intellicare.report.methods import build_methods_section
from intellicare.report.published import build_paper_comparison_section
from intellicare.report.study import Study
from intellicare.report.verdicts import build_finding_card

_RESULT_BUILDERS: Sequence[Callable[[Study], ReportSection | None]] = (
    study_sections.build_data_section,
    input_sections.build_characteristics_section,
    result_sections.build_results_section,
    result_sections.build_differences_section,
    lambda study: cross_validation.build_section(study.cross_validation),
    training_size.build_section,
    clinical_sections.build_calibration_section,
    clinical_sections.build_subgroups_section,
    input_sections.build_predictors_section,
    input_sections.build_audit_section,
    llm_sections.build_language_model_section,
    build_paper_comparison_section,
)
_APPENDIX_BUILDERS = (
    study_sections.build_models_section,
    study_sections.build_cohorts_section,
    study_sections.build_settings_section,
)
_LATEX_HEADER = "% Needs \\usepackage{booktabs,adjustbox,longtable}\n"


def write_report(study: Study, output_directory: Path, extra_sections: Sequence[ReportSection] = ()) -> None:
    """Write the report's files to `output_directory`. `extra_sections` follow the results."""
    results, appendices = (
        [section for build_section in builders if (section := build_section(study))]
        for builders in (_RESULT_BUILDERS, _APPENDIX_BUILDERS)
    )
    methods = build_methods_section(study)
    sections = [*results, *extra_sections, *appendices, methods, checklist.build_checklist_section(study)]
    blocks = [block for section in sections for block in section.blocks]
    tables = [block for block in blocks if isinstance(block, ReportTable)]
    caption_suffix = " (synthetic data)" if study.is_synthetic else ""

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "base64": lambda content: base64.b64encode(content).decode(),
    }
    environment.tests |= {
        "table": lambda value: isinstance(value, ReportTable),
        "figure": lambda value: isinstance(value, ReportFigure),
        "cell": lambda value: isinstance(value, ReportCell),
    }
    design = {
        "Population": wording.describe_population(study),
        "Prediction time": wording.describe_prediction_time(study),
        "Outcomes" if len(study.tasks) > 1 else "Outcome": "; ".join(
            wording.get_outcome_description(study, task) for task in study.tasks
        ),
        "Validation": wording.describe_split(study),
    }
    page = environment.get_template("page.html").render(
        study=study,
        title=manuscript.build_title(study),
        design={name: wording.capitalize_first(text) for name, text in design.items()},
        findings=[build_finding_card(study, task) for task in study.tasks],
        sections=sections,
        caption_suffix=caption_suffix,
        author_mark=manuscript.AUTHOR_MARK,
    )

    (output_directory / "figures").mkdir(parents=True, exist_ok=True)
    paragraphs = [
        f"# {methods.title}{caption_suffix}",
        *(escape_markdown(str(text)) for text in methods.blocks),
    ]
    (output_directory / "methods.md").write_text("\n\n".join(paragraphs) + "\n", "utf-8")
    (output_directory / "index.html").write_text(page, "utf-8")
    (output_directory / "tables.md").write_text(
        "\n".join(render_markdown(table, caption_suffix) for table in tables), "utf-8"
    )
    (output_directory / "tables.tex").write_text(
        "\n".join([_LATEX_HEADER, *(render_latex(table, caption_suffix) for table in tables)]), "utf-8"
    )
    for block in blocks:
        if isinstance(block, ReportFigure):
            (output_directory / "figures" / f"{block.name}.svg").write_bytes(block.svg)
