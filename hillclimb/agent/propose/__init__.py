"""Have a model write a small fix, from the exploring side alone, and refuse what should not be tested."""
