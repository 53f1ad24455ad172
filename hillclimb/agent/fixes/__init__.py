"""Notes and guards: changes to a coding agent's harness that its recorded runs prove, with no eval and no model."""
