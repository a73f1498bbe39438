#!/bin/sh
# The static checks: types, go vet, golangci-lint (which includes gofmt) and shellcheck.
set -eu
cd "$(dirname "$0")/.."

go mod tidy -diff
go build ./...
go vet ./...
golangci-lint run ./...
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck
echo 'checks passed'
