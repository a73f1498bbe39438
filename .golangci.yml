version: "2"
linters:
  default: standard
  disable: [govet] # scripts/check.sh runs go vet itself
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nolintlint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        android:
          files: ["$all", "!$test", "!**/internal/test/**"]
          deny:
            - pkg: os/exec
              desc: Android's seccomp filter kills it; use internal/base/proc
            - pkg: os/user
              desc: lookups fail on Android
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^os\.(StartProcess|FindProcess|Link|Root\.Chmod)$
          msg: fatal or forbidden on Android
        - pattern: ^net\.(Interfaces|InterfaceAddrs)$
          msg: denied on Android
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: (_test\.go|internal/test/)
        linters: [forbidigo]
formatters:
  enable: [gofmt]
