version: "2"

run:
  build-tags: [deploy]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - makezero
    - nilerr
    - nilnesserr
    - unconvert
  exclusions:
    rules:
      - {linters: [forbidigo], path: '_test\.go$'}
      - {linters: [forbidigo], text: ItemIDs, path: '^shared/ledger/(catalog|config|configfile)/'}
      # In shared/, only these read the system's clock. All else is given the time.
      - {linters: [forbidigo], text: clock, path-except: '^shared/'}
      - {linters: [forbidigo], text: clock, path: '^shared/(ledger/boot/production|platform/logs/logs|purchases/stores/\w+/client)\.go$'}
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^catalog\.Catalog\.Items$', msg: 'it is empty in a published catalog; use Item or ItemIDs'}
        - {pattern: '^time\.(Now|Since|Until)$', msg: 'it reads the clock; take the time from the Tx or the Env'}
    # Imports run one way: cmd -> internal -> functions -> shared/purchases ->
    # shared/ledger -> shared/platform. Tests may import anything.
    depguard:
      rules:
        internal:
          list-mode: lax
          files:
            - "${base-path}/internal/**"
            - "!$test"
          deny:
            - {pkg: github.com/coinledger/coinledger/cmd, desc: imports run from cmd to internal}
        functions:
          list-mode: lax
          files:
            - "${base-path}/functions/*/**"
            - "!$test"
          deny:
            - {pkg: github.com/coinledger/coinledger/cmd, desc: it is never deployed}
            - {pkg: github.com/coinledger/coinledger/internal, desc: it is never deployed}
            - {pkg: github.com/coinledger/coinledger/functions, desc: each function is deployed alone}
        shared:
          list-mode: lax
          files:
            - "${base-path}/shared/**"
            - "!$test"
          deny:
            - {pkg: github.com/coinledger/coinledger/cmd, desc: it is never deployed}
            - {pkg: github.com/coinledger/coinledger/internal, desc: it is never deployed}
            - {pkg: github.com/coinledger/coinledger/functions, desc: imports run from functions to shared}
        catalog:
          list-mode: strict
          files:
            - "${base-path}/shared/ledger/catalog/**"
            - "!$test"
          allow:
            - $gostd
            - github.com/coinledger/coinledger/shared/ledger/catalog
            - github.com/coinledger/coinledger/shared/platform/doc
        wallet:
          list-mode: strict
          files:
            - "${base-path}/shared/ledger/wallet/**"
            - "!$test"
          allow:
            - $gostd
            - github.com/coinledger/coinledger/shared/ledger/catalog
            - github.com/coinledger/coinledger/shared/platform/doc
            - github.com/coinledger/coinledger/shared/platform/fault
        platform:
          list-mode: lax
          files:
            - "${base-path}/shared/platform/**"
            - "!$test"
          deny:
            - {pkg: github.com/coinledger/coinledger/shared/ledger, desc: the platform knows no coins}
            - {pkg: github.com/coinledger/coinledger/shared/purchases, desc: the platform knows no purchases}
        ledger:
          list-mode: lax
          files:
            - "${base-path}/shared/ledger/**"
            - "${base-path}/functions/spendcoins/**"
            - "${base-path}/functions/grantcoins/**"
            - "${base-path}/functions/chargecoins/**"
            - "!$test"
          deny:
            - {pkg: github.com/coinledger/coinledger/shared/purchases, desc: the ledger knows no store}
        stores:
          list-mode: lax
          files:
            - "${base-path}/shared/purchases/stores/**"
            - "!$test"
          deny:
            - {pkg: github.com/coinledger/coinledger/shared/purchases/credit, desc: a store only reports purchases}
            - {pkg: github.com/coinledger/coinledger/shared/purchases/move, desc: a store only reports purchases}
            - {pkg: github.com/coinledger/coinledger/shared/purchases/service, desc: a store only reports purchases}
            - {pkg: github.com/coinledger/coinledger/shared/purchases/reconcile, desc: a store only reports purchases}
        pure:
          list-mode: strict
          files: &pure
            - "${base-path}/shared/platform/fault/**"
            - "${base-path}/shared/platform/redact/**"
            - "${base-path}/shared/platform/jsonlimit/**"
            - "${base-path}/shared/platform/sheet/**"
            - "${base-path}/shared/platform/doc/**"
            - "${base-path}/shared/platform/db/codec/**"
            - "${base-path}/shared/ledger/catalog/**"
            - "${base-path}/shared/ledger/config/**"
            - "${base-path}/shared/ledger/configfile/**"
            - "${base-path}/shared/ledger/wallet/**"
            - "${base-path}/shared/ledger/api/**"
            - "${base-path}/shared/ledger/event/**"
            - "${base-path}/shared/ledger/operator/**"
            - "${base-path}/shared/purchases/purchase/**"
            - "${base-path}/shared/purchases/credit/**"
            - "${base-path}/shared/purchases/move/**"
            - "${base-path}/shared/purchases/stores/rules/**"
            - "${base-path}/shared/ledger/publish/**"
            - "${base-path}/shared/ledger/catalogform/**"
            - "${base-path}/shared/ledger/setup/**"
            - "!$test"
          allow:
            - $gostd
            - github.com/agext/levenshtein
            - github.com/google/uuid
            - go.yaml.in/yaml/v3
            - golang.org/x/text
            - github.com/coinledger/coinledger/shared/platform/fault
            - github.com/coinledger/coinledger/shared/platform/redact
            - github.com/coinledger/coinledger/shared/platform/jsonlimit
            - github.com/coinledger/coinledger/shared/platform/sheet
            - github.com/coinledger/coinledger/shared/platform/doc
            - github.com/coinledger/coinledger/shared/ledger/catalog
            - github.com/coinledger/coinledger/shared/ledger/config
            - github.com/coinledger/coinledger/shared/ledger/wallet
            - github.com/coinledger/coinledger/shared/ledger/api
            - github.com/coinledger/coinledger/shared/ledger/event
            - github.com/coinledger/coinledger/shared/ledger/operator
            - github.com/coinledger/coinledger/shared/purchases/purchase
            - github.com/coinledger/coinledger/shared/purchases/credit
            - github.com/coinledger/coinledger/shared/purchases/move
        pure-standard-library:
          list-mode: lax
          files: *pure
          deny:
            - {pkg: net$, desc: no network}
            - {pkg: net/http, desc: no network}
            - {pkg: os, desc: no environment or files}
            - {pkg: syscall, desc: no environment or files}
            - {pkg: math/rand, desc: no randomness}
            - {pkg: crypto/rand, desc: no randomness}
            - {pkg: database, desc: no database}
        simulators:
          list-mode: lax
          files:
            - "${base-path}/internal/fake/*sim/**"
            - "!$test"
          deny:
            - {pkg: github.com/coinledger/coinledger/shared, desc: a misspelt field would agree with itself}

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
