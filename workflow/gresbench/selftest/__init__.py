"""`gresbench selftest`: whether gresbench's measurements can be trusted on this machine.

It needs only NumPy and one framework. docs/selftest.md says what each check does.
"""
