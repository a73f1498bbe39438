#!/bin/sh
# The static checks: types, go vet, golangci-lint (which includes gofmt), the same for the page's script,
# the released Go API and shellcheck.
set -eu
cd "$(dirname "$0")/.."

go mod tidy -diff
go build ./...
go vet ./...
golangci-lint run ./...
(cd internal/page && npm run --silent check) # after `npm ci --ignore-scripts` there
scripts/check-api.sh
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck
echo 'checks passed'
