"""The TRIPOD+AI checklist (BMJ 2024;385:e078378), with its items paraphrased and filled from the run."""

from intellicare.report.blocks import ReportRow, ReportSection, ReportTable
from intellicare.report.manuscript import collect_statements, mark_for_author
from intellicare.report.study import Study

# Item, what it asks for, the key of what the run supplies, and what the author must add.
_CHECKLIST = (
    ("1", "A title with the study type, population and outcome", "title", "name the population"),
    ("2", "A structured abstract", "findings", "write the abstract"),
    (
        "3a",
        "Clinical context, rationale and existing models",
        "",
        "give the context and cite existing models",
    ),
    ("3b", "Target population, place in care, and intended users", "", "state the intended use"),
    ("3c", "Known health inequalities", "", "describe those that concern this outcome"),
    ("4", "Objectives: development, validation or both", "objective", ""),
    (
        "5a",
        "Data sources, and why they suit the question",
        "population",
        "justify the source and its coverage",
    ),
    ("5b", "Dates of accrual and follow-up", "", "give the dates"),
    ("6a", "Setting, and the number and location of centres", "", "describe the setting"),
    ("6b", "Eligibility criteria", "eligibility", "add any criterion applied before the data was exported"),
    ("6c", "Treatments received, and how they were handled", "", "describe the relevant treatments"),
    (
        "7",
        "Preparation and quality checks of the data",
        "preparation",
        "describe your own extraction and checks",
    ),
    ("8a", "Definition and horizon of the outcome", "outcomes", "say why this outcome was chosen"),
    ("8b", "Who assessed a subjective outcome", "", "describe the assessors, if any"),
    ("8c", "Blinding of the outcome assessment", "", "describe any blinding"),
    ("9a", "How candidate predictors were chosen", "predictors", "say why these were chosen"),
    ("9b", "How and when predictors were measured", "timing", "describe the measurement"),
    ("9c", "Who assessed subjective predictors", "", "describe the assessors, if any"),
    ("10", "How the study size was decided", "size", "justify that it suffices"),
    ("11", "Handling of missing data", "missing", ""),
    ("12a", "How the data was divided and used", "split", ""),
    ("12b", "Transformation of predictors", "transformation", ""),
    ("12c", "Model types, tuning and internal validation", "selection", ""),
    (
        "12d",
        "Heterogeneity across clusters such as hospitals",
        "clusters",
        "say whether the data has clusters",
    ),
    ("12e", "Performance measures, and comparison of models", "measures", ""),
    ("12f", "Any updating of the model after evaluation", "updating", ""),
    ("12g", "How predictions were calculated", "calculation", ""),
    ("13", "Methods for class imbalance", "imbalance", ""),
    ("14", "Methods that address fairness", "subgroups", "describe any further measures"),
    ("15", "The model's output, and any thresholds", "output", "justify the thresholds"),
    (
        "16",
        "Differences between training and evaluation data",
        "differences",
        "describe differences in setting",
    ),
    ("17", "Ethics approval and consent", "", "name the approving body"),
    ("18a", "Funding, and the funder's role", "", "state the funding"),
    ("18b", "Conflicts of interest", "", "declare them"),
    ("18c", "Access to the protocol", "", "link it, or say that there is none"),
    ("18d", "Registration", "", "give it, or say that there is none"),
    ("18e", "Access to the data", "", "state the conditions"),
    ("18f", "Access to the code", "software", "link the repository"),
    ("19", "Involvement of patients and the public", "", "describe it, or say that there was none"),
    ("20a", "Flow of participants", "flow", ""),
    ("20b", "Characteristics of the participants, with missing data", "characteristics", ""),
    ("20c", "Predictors in the evaluation and development data", "differences", ""),
    ("21", "Participants and events in each analysis", "size", ""),
    ("22", "The full model, so that others can use it", "calculation", "say whether the model can be shared"),
    ("23a", "Performance with intervals, also in subgroups", "performance", ""),
    ("23b", "Performance across clusters", "clusters", "say whether the data has clusters"),
    ("24", "Results of any model updating", "updating", ""),
    ("25", "Interpretation, including fairness", "", "interpret the results"),
    ("26", "Limitations", "audit", "discuss bias, uncertainty and generalizability"),
    ("27a", "Handling of poor or absent inputs in use", "", "say how inputs would be checked"),
    ("27b", "What users must do, and the expertise needed", "", "describe the users' role"),
    ("27c", "Next steps for research", "", "state them"),
)


def build_checklist_section(study: Study) -> ReportSection:
    statements = collect_statements(study)
    rows: list[ReportRow] = []
    for item, topic, key, request in _CHECKLIST:
        statement = statements.get(key, "")
        request = request or ("" if statement else "take this from the study that developed the model")
        rows.append([item, topic, " ".join(filter(None, [statement, request and mark_for_author(request)]))])
    note = (
        "The items are paraphrased from the TRIPOD+AI statement (BMJ 2024;385:e078378). Submit "
        "the official form."
    )
    return ReportSection(
        "TRIPOD+AI checklist",
        [ReportTable("TRIPOD+AI items", ["Item", "Topic", "This study"], rows, note, 3)],
    )
