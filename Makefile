# `make` only builds. Each file under mk/ adds the targets of one subject.
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules --no-print-directory

include mk/build.mk
include $(filter-out mk/build.mk,$(sort $(wildcard mk/*.mk)))
