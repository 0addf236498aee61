# `sam build` runs this from the project's root, once for each function. It needs uv, and no Docker.
PYTHON = 3.13
INSTALL = uv pip install --quiet --python $(PYTHON) --python-platform $(PLATFORM) --target "$(ARTIFACTS_DIR)"
PLATFORM ?= aarch64-manylinux_2_34
RUN = uv run --quiet --no-project --python $(PYTHON)
POLICY = $(or $(ROLLWRIGHT_POLICY),$(wildcard rollwright.yaml))

.PHONY: build-Rollout build-Drift
build-Rollout build-Drift:
	uv run --quiet --locked --no-dev --inexact rollwright policy
	uv export --quiet --locked --no-dev --no-emit-project --extra aws --prune jinja2 \
		| $(INSTALL) --require-hashes --only-binary :all: --requirements -
	$(INSTALL) --no-deps --reinstall .
	$(if $(POLICY),cp "$(POLICY)" "$(ARTIFACTS_DIR)/rollwright.yaml")
# Without what differs from one run to the next, both functions share one upload.
	cd "$(ARTIFACTS_DIR)" && rm -rf bin .lock */RECORD */direct_url.json */uv_*.json \
		rollwright/sandbox rollwright/snapshot rollwright/discovery rollwright/aws/discovery rollwright/gcp \
		rollwright/cli rollwright/report
# SAM dates every file 1980, which would void bytecode that is checked against its source.
	$(RUN) python -m compileall -q -j 0 --invalidation-mode unchecked-hash \
		-s "$(ARTIFACTS_DIR)" -p /var/task "$(ARTIFACTS_DIR)"
