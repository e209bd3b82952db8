"""`intellicare agree`: compare the output of the LLM back ends."""

import click

from intellicare.cli.study import load_study_params
from intellicare.errors import InputError
from intellicare.registry.backends import BACKENDS


@click.command()
@click.argument("backends", nargs=-1, type=click.Choice(list(BACKENDS)))
def agree(backends: tuple[str, ...]) -> None:
    """Check that back ends agree on the perplexity of a greedy completion.

    Compares BACKENDS (default: all available), and fails if they differ by more than 5%.
    """
    from intellicare.llm import agreement

    params = load_study_params()
    backend_names = list(dict.fromkeys(backends)) or agreement.list_available_backends(params.compute)
    if len(backend_names) < 2:
        raise InputError(
            f"only one back end ({backend_names[0]}) to compare; install intellicare[vllm], start a "
            "server at compute.server_url, or name two back ends"
        )
    completions = []
    for name in backend_names:
        completion = agreement.generate_greedy_sample(name, params.llm, params.compute)
        click.echo(
            f"{name:<13} perplexity {completion.perplexity:.4f}  "
            f"{completion.tokens} tokens  {completion.text!r}"
        )
        completions.append(completion)
    relative_difference = agreement.compute_relative_gap(completions)
    if relative_difference > agreement.TOLERANCE:
        raise click.ClickException(
            f"the back ends are {relative_difference:.1%} apart, over the {agreement.TOLERANCE:.0%} allowed; "
            "check that they run the same weights, chat template and dtype"
        )
    click.echo(f"They agree within {relative_difference:.1%}.")
