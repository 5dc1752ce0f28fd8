# make, make install, make uninstall   plain PGXS: honour PG_CONFIG and DESTDIR
# make installcheck                    regress, isolation and TAP tests of what is installed
# make unit                            the engine's tests, which need no server
#
# One suite, or some tests of it, on a throwaway server:
#   scripts/with-server make regress   [TESTS="a b"]    sql/a.sql, after sql/setup.sql
#   scripts/with-server make isolation [TESTS="a b"]    test/specs/a.spec
#   scripts/with-server make tap       [TESTS="a b"]    test/t/a.pl
#   make unit                          [TESTS="a b"]    test/unit/a_test.c
# Results, differences and logs land in build/regress, build/isolation and build/tap.
#
# COPT adds compiler flags, and BUILD keeps such objects apart:
#   make unit BUILD=build/asan COPT=-fsanitize=address,undefined

PG_CONFIG ?= pg_config
BUILD = build

# The extension

EXTENSION_SOURCES := $(sort $(shell find extension -name '*.c' -not -path 'extension/engine/*'))

EXTENSION = bwd
MODULE_big = bwd
OBJS = $(EXTENSION_SOURCES:%.c=$(BUILD)/server/%.o)
DATA = $(wildcard extension/bwd--*.sql)
PG_CPPFLAGS = -Iextension
EXTRA_CLEAN = $(BUILD)
NO_INSTALLCHECK = 1

# Nothing here is worth inlining into JIT-compiled expressions, so clang is not needed.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(BUILD)/server/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) -MMD -MP -c -o $@ $<

# The engine, which sees none of PostgreSQL's headers

ENGINE = $(BUILD)/bwd-engine
ENGINE_SOURCES := $(wildcard $(patsubst %,extension/%/*.c,engine program segment))
ENGINE_OBJS = $(ENGINE_SOURCES:%.c=$(BUILD)/engine/%.o) $(BUILD)/kernels.o
ENGINE_CPPFLAGS = -D_GNU_SOURCE -Iextension
# A fused multiply-add rounds once where PostgreSQL rounds twice.
ENGINE_CFLAGS = -std=gnu11 -O3 -g -pthread -ffp-contract=off -Wall -Wextra $(COPT)
ENGINE_LIBS = -lOpenCL -lm
KERNELS := $(wildcard kernels/*.cl)

$(BUILD)/engine/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ENGINE_CFLAGS) $(ENGINE_CPPFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/kernels.c: scripts/embed-kernels $(KERNELS)
	@mkdir -p $(@D)
	scripts/embed-kernels $(KERNELS) >$@

$(BUILD)/kernels.o: $(BUILD)/kernels.c
	$(CC) $(ENGINE_CFLAGS) -c -o $@ $<

$(ENGINE): $(ENGINE_OBJS)
	$(CC) $(ENGINE_CFLAGS) $(LDFLAGS) -o $@ $^ $(ENGINE_LIBS)

ifneq ($(wildcard extension/engine/main.c),)
all: $(ENGINE)
install: install-engine
endif
uninstall: uninstall-engine

install-engine: $(ENGINE) installdirs
	$(INSTALL_PROGRAM) $< '$(DESTDIR)$(pkglibdir)/bwd-engine'

uninstall-engine:
	rm -f '$(DESTDIR)$(pkglibdir)/bwd-engine'

# Tests

# The names of the files that match the pattern $(1), or else those in TESTS.
tests = $(or $(TESTS),$(sort $(patsubst $(1),%,$(wildcard $(subst %,*,$(1))))))

UNIT_SOURCES := $(wildcard test/unit/*.c)
UNIT_OBJS = $(UNIT_SOURCES:%.c=$(BUILD)/engine/%.o)
UNIT_PROGRAMS = $(patsubst %,$(BUILD)/unit/%_test,$(call tests,test/unit/%_test.c))

$(UNIT_PROGRAMS): $(BUILD)/unit/%: $(BUILD)/engine/test/unit/%.o \
		$(filter-out %_test.o %/main.o,$(UNIT_OBJS) $(ENGINE_OBJS))
	@mkdir -p $(@D)
	$(CC) $(ENGINE_CFLAGS) $(LDFLAGS) -o $@ $^ $(ENGINE_LIBS)

unit: $(UNIT_PROGRAMS)
	scripts/run-unit $^

PGXS_TEST = $(top_builddir)/src/test
DRIVER_OPTS = --bindir='$(bindir)' --load-extension=bwd --outputdir=$(BUILD)/$@

regress:
	@mkdir -p $(BUILD)/$@
	$(PGXS_TEST)/regress/pg_regress $(DRIVER_OPTS) --dbname=$(CONTRIB_TESTDB) \
		setup $(filter-out setup,$(call tests,sql/%.sql))

isolation:
	@mkdir -p $(BUILD)/$@
	$(PGXS_TEST)/isolation/pg_isolation_regress $(DRIVER_OPTS) --dbname=$(ISOLATION_TESTDB) \
		--inputdir=test $(call tests,test/specs/%.spec)

tap:
	PATH='$(bindir)':"$$PATH" scripts/run-tap $(PGXS_TEST) $(BUILD)/$@ $(call tests,test/t/%.pl)

# One after the other: the suites share the server's engine and its counters.
installcheck:
	$(MAKE) regress
	$(MAKE) isolation
	$(MAKE) tap

.PHONY: install-engine uninstall-engine unit regress isolation tap installcheck

-include $(patsubst %.o,%.d,$(OBJS) $(ENGINE_OBJS) $(UNIT_OBJS))
