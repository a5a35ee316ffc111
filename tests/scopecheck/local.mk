include tests/scopecheck/target/local.mk
