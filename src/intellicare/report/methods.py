"""The draft methods section."""

from intellicare.report.blocks import ReportBlock, ReportSection
from intellicare.report.definitions import define_models
from intellicare.report.llm_sections import describe_generation
from intellicare.report.manuscript import collect_statements, mark_for_author
from intellicare.report.study import Study


def build_methods_section(study: Study) -> ReportSection:
    statements = collect_statements(study)
    reported_models = {
        name
        for task, differences in study.metrics.differences.items()
        for name in (
            study.get_featured(task)["model"],
            *map(differences["declared"].get, ("model", "against")),
        )
    }
    statements["models"] = " ".join(
        f"{name}: {text}"
        for name, text in define_models(study).items()
        if "+" not in name or name in reported_models
    )
    statements["generation"] = describe_generation(study)
    paragraphs = {
        "Design and data": (
            "objective population preparation eligibility",
            "give the setting, the dates, and the ethics approval",
        ),
        "Outcomes": ("outcomes", "say why and how the outcomes were recorded"),
        "Predictors": (
            "timing predictors transformation missing audit",
            "say why these predictors were chosen",
        ),
        "Sample": ("split size", "justify the sample size"),
        "Models": ("selection imbalance models generation", ""),
        "Analysis": ("measures output subgroups", "say how many other runs were scored on this test split"),
        "Software": ("software", "say where the code and data are available"),
    }
    blocks: list[ReportBlock] = [
        " ".join(
            filter(
                None,
                [f"{heading}.", *map(statements.get, keys.split()), request and mark_for_author(request)],
            )
        )
        for heading, (keys, request) in paragraphs.items()
    ]
    return ReportSection("Draft methods", blocks)
