from rumen.passes.context import Pass

PASS = Pass()
