version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    staticcheck:
      # Errors are whole sentences for the user: the cause, then the next step.
      checks: [all, -ST1005]
    revive:
      enable-default-rules: true
      rules:
        - name: error-strings
          disabled: true
        - name: dot-imports
          arguments: [{allowedPackages: [sluice/testkit/gitrepo]}]
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofumpt]
  settings:
    gofumpt:
      module-path: sluice
