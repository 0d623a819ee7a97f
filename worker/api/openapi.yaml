openapi: 3.1.0
info:
  title: Depot
  version: "1"
  description: Send a bulk data transaction, poll it, cancel it, and list the rows that it rejected.
servers:
  - url: http://127.0.0.1:8080
security:
  - token: []

paths:
  /v1/transactions:
    get:
      operationId: listAllTransactions
      summary: List the latest transactions of all datasets, the latest first
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/status"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/target"
        - $ref: "#/components/parameters/file"
      responses:
        "200": {$ref: "#/components/responses/Transactions"}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "503": {$ref: "#/components/responses/Unavailable"}
    post:
      operationId: createTransaction
      summary: Check a request and put it on the queue
      description: It answers at once. A request with an id is safe to send again.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Request"}
      responses:
        "202":
          description: The request is on the queue.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Receipt"}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/tables:
    get:
      operationId: listAllTables
      summary: List the tables of all datasets, with each one's last successful load
      responses:
        "200": {$ref: "#/components/responses/Tables"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/datasets/{dataset}/tables:
    parameters:
      - $ref: "#/components/parameters/dataset"
    get:
      operationId: listTables
      summary: List the tables, with each one's last successful load
      responses:
        "200": {$ref: "#/components/responses/Tables"}
        "404": {$ref: "#/components/responses/NotFound"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/datasets/{dataset}/transactions:
    parameters:
      - $ref: "#/components/parameters/dataset"
    get:
      operationId: listTransactions
      summary: List the latest transactions, the latest first
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/status"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/target"
        - $ref: "#/components/parameters/file"
      responses:
        "200": {$ref: "#/components/responses/Transactions"}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/datasets/{dataset}/transactions/{id}:
    parameters:
      - $ref: "#/components/parameters/dataset"
      - {name: id, in: path, required: true, schema: {type: string}, description: The transaction's id.}
    get:
      operationId: getTransaction
      summary: Get a transaction's state or, once it has ended, its result
      responses:
        "200": {$ref: "#/components/responses/State"}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      operationId: cancelTransaction
      summary: Stop the id's current or next attempt, unless that commits first
      responses:
        "202": {$ref: "#/components/responses/State"}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/datasets/{dataset}/transactions/{id}/rejects:
    parameters:
      - $ref: "#/components/parameters/dataset"
      - {name: id, in: path, required: true, schema: {type: string}, description: The transaction's id.}
    get:
      operationId: listRejects
      summary: List the bad rows that a transaction set aside
      description: The list is streamed. An error part of the way breaks the connection, and leaves the JSON unclosed.
      responses:
        "200":
          description: All of them, by action, file and line. There are none unless the transaction has committed.
          content:
            application/json:
              schema:
                type: object
                required: [rejects]
                additionalProperties: false
                properties:
                  rejects: {type: array, items: {$ref: "#/components/schemas/Reject"}}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: The config's api.token.}

  parameters:
    dataset: {name: dataset, in: path, required: true, schema: {type: string}, description: The dataset's id or name.}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 20}}
    status: {name: status, in: query, schema: {enum: [PENDING, RUNNING, SUCCEEDED, FAILED, CANCELLED, SKIPPED]}}
    since: {name: since, in: query, schema: {type: string}, description: "A duration such as 24h, a date in UTC, or an RFC 3339 time."}
    target: {name: target, in: query, schema: {type: string}, description: A schema's name.}
    file: {name: file, in: query, schema: {type: string}, description: Any part of a file's URI.}

  responses:
    Transactions:
      description: The state or the result of each, with its targets, files and counts.
      content:
        application/json:
          schema:
            type: object
            required: [transactions]
            additionalProperties: false
            properties:
              transactions: {type: array, items: {$ref: "#/components/schemas/Result"}}
    Tables:
      description: Each table that Depot can write.
      content:
        application/json:
          schema:
            type: object
            required: [tables]
            additionalProperties: false
            properties:
              tables: {type: array, items: {$ref: "#/components/schemas/Table"}}
    State:
      description: The transaction as it now stands.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Result"}
    Refused:
      description: The call would fail again as it is.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Refusal"}
    Unauthorized:
      description: The token is missing or wrong.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Refusal"}
    NotFound:
      description: There is no such dataset or transaction.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Refusal"}
    Conflict:
      description: Other actions have succeeded under this id, or are still to run under it. The code is ID_CONFLICT, and nothing was queued.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Refusal"}
    Unavailable:
      description: The queue or the database is out of reach. Try again, with the same id.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Refusal"}

  schemas:
    Request:
      type: object
      required: [dataset, actions]
      additionalProperties: false
      properties:
        id: {type: string, maxLength: 200, description: Unique within the dataset. It defaults to a new UUID.}
        dataset:
          description: The dataset's id or name.
          oneOf:
            - type: string
            - {type: object, required: [id], additionalProperties: false, properties: {id: {type: string}}}
        actions: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/Action"}}
        tags: {$ref: "#/components/schemas/Texts"}
        context: {description: Any JSON value of up to 8 KiB. It comes back in the result.}
        includeActionResults: {type: boolean}
        dryRun: {type: boolean, description: "Does all the work, and rolls back."}
        taskToken: {type: string, description: The Step Functions task that waits for the result.}

    Action:
      type: object
      required: [operation]
      additionalProperties: false
      properties:
        operation: {$ref: "#/components/schemas/Operation"}
        target: {type: string}
        locationUri: {type: string}
        source: {type: string}
        sourceDatasetId: {type: string}
        query: {type: string}
        arguments: {type: object}
        data: {type: array, items: {type: object}}
        columnMapping: {$ref: "#/components/schemas/Texts"}
        extraColumns: {enum: [REPORT, IGNORE, FAIL], default: REPORT}
        allowEmpty: {type: boolean}
        format: {enum: [JSON, CSV, PARQUET, AVRO, XLSX, DMS]}
        pathFormat: {enum: [EXPLICIT, DIRECT, SCHEMA, DATASET_SCHEMA]}
        inputSuffix: {type: string}
        inputPattern: {type: string}
        columnOrder: {type: array, items: {type: string}}
        formatOptions: {$ref: "#/components/schemas/FormatOptions"}
        deleteMissing: {type: boolean}
        scope:
          type: object
          required: [query]
          properties: {query: {type: string}, arguments: {type: object}}
        maxDeletePercent: {type: number, minimum: 0, maximum: 100, default: 20}
        exportOptions: {$ref: "#/components/schemas/ExportOptions"}
        rejects: {$ref: "#/components/schemas/RejectLimits"}
        expect: {$ref: "#/components/schemas/Expect"}
        maxRows: {type: integer, minimum: 0, default: 0, description: The most rows that the source of an ASSERT may have.}
        duplicates: {enum: [FAIL, LAST], default: FAIL, description: LAST keeps the last row of each id.}
        deletedWhen:
          description: Marks a source's row as a deletion. Without `in`, any value but null does.
          type: object
          required: [column]
          additionalProperties: false
          properties: {column: {type: string}, in: {type: array, items: {type: [string, number, boolean]}}}
        cursor: {type: string, description: Reads only what is new since a transaction with this name last committed.}
        transaction: {type: string, description: The id of the one that REVERT undoes.}
        skipChanged: {type: boolean, description: Lets REVERT leave alone the rows that have changed since.}

    RejectLimits:
      description: Sets bad rows aside, and loads the rest. Each limit that is given must hold.
      type: object
      minProperties: 1
      additionalProperties: false
      properties:
        max: {type: integer, minimum: 0, description: For the whole action.}
        maxPercent: {type: number, minimum: 0, maximum: 100, description: For each table that the action writes.}

    Expect:
      description: The ranges in which the action's counts must lie.
      type: object
      additionalProperties: false
      properties:
        inserted: {$ref: "#/components/schemas/Range"}
        updated: {$ref: "#/components/schemas/Range"}
        deleted: {$ref: "#/components/schemas/Range"}
        unchanged: {$ref: "#/components/schemas/Range"}
        notFound: {$ref: "#/components/schemas/Range"}
        skipped: {$ref: "#/components/schemas/Range"}
        rejected: {$ref: "#/components/schemas/Range"}

    Range:
      type: object
      additionalProperties: false
      properties:
        min: {type: integer, minimum: 0}
        max: {type: integer, minimum: 0}

    Operation:
      enum: [UPSERT, INSERT_IGNORE, PATCH, DELETE, INSERT_RECORD, MERGE, ROLLUP, REFRESH, CALL, EXPORT, ASSERT, REVERT, ERASE]

    FormatOptions:
      type: object
      additionalProperties: false
      properties:
        delimiter: {type: string}
        encoding: {type: string}
        "null": {type: [string, array], items: {type: string}}
        dateOrder: {enum: [DMY, MDY]}
        decimalSeparator: {enum: [".", ","]}
        escape: {enum: ["\\"]}
        quote: {enum: [NONE]}
        footerRows: {type: integer, minimum: 0}
        sheet: {type: string}
        rows: {type: string}
        binary: {enum: [HEX, BASE64]}
        epochUnit: {enum: [SECONDS, MILLIS, MICROS, NANOS]}
        timeZone: {type: string}
        round: {type: boolean}

    ExportOptions:
      type: object
      additionalProperties: false
      properties:
        includeHeader: {type: boolean, default: true}
        compression: {enum: [NONE, GZIP, ZSTD]}
        maxFileSize: {type: integer}
        spreadsheet: {type: boolean}
        partitionColumns: {type: array, items: {type: string}}
        overwrite: {type: boolean}

    Receipt:
      type: object
      required: [id, status]
      additionalProperties: false
      properties:
        id: {type: string}
        status: {const: PENDING}

    Result:
      type: object
      required: [id, dataset, status, replayed]
      properties:
        id: {type: string}
        dataset: {type: object, required: [id], properties: {id: {type: string}, name: {type: string}}}
        status: {enum: [PENDING, RUNNING, SUCCEEDED, FAILED, CANCELLED, SKIPPED]}
        replayed: {type: boolean}
        executor: {type: string}
        startedAt: {type: string, format: date-time}
        finishedAt: {type: string, format: date-time}
        tags: {$ref: "#/components/schemas/Texts"}
        context: {}
        actionResults:
          description: On success if the request set includeActionResults or this is a list, and for a dry run that did not fail.
          type: array
          items: {$ref: "#/components/schemas/ActionResult"}
        error: {$ref: "#/components/schemas/Error"}
        targets: {type: array, items: {type: string}, description: "Only in a list: the schemas that the request names or wrote."}
        files: {type: array, items: {type: string}, description: "Only in a list: up to 20 file URIs that the request names, and the error's."}
        dryRun: {type: boolean, description: "The request was a dry run, and nothing was written."}
        preview: {type: array, items: {$ref: "#/components/schemas/RowChange"}, description: Only from depot run.}
        reason: {type: string, description: Why it was SKIPPED.}
        truncated: {type: boolean, description: Only in a result on a queue or in a task.}
        phase: {enum: [wait, plan, stage, execute, follow_up, publish, backoff]}
        attempt: {type: integer}
        worker: {type: string}
        lastError: {type: string}
        query: {type: string, description: A Postgres backend's pid or a Snowflake query id.}
        waitingFor: {type: string}
        cancelRequested: {type: boolean}

    Table:
      type: object
      required: [dataset, target]
      additionalProperties: false
      properties:
        dataset: {type: string}
        target: {type: string}
        lastSuccess: {type: string, format: date-time, description: Absent if no load is on record.}
        transaction: {type: string, description: The id of that load.}

    ActionResult:
      type: object
      required: [target, operation, rowsAffected, counts]
      properties:
        target: {type: [string, "null"]}
        operation: {$ref: "#/components/schemas/Operation"}
        rowsAffected: {type: [integer, "null"], description: Null where it is not known.}
        ignoredColumns: {type: array, items: {type: string}, maxItems: 20}
        counts: {oneOf: [{$ref: "#/components/schemas/Counts"}, {type: "null"}]}
        targets:
          type: array
          items:
            type: object
            properties: {target: {type: string}, rowsAffected: {type: integer}, counts: {$ref: "#/components/schemas/Counts"}}
        export:
          type: object
          properties: {rows: {type: integer}, files: {type: array, items: {type: string}}}

    Counts:
      type: object
      required: [inserted, updated, deleted, unchanged, notFound]
      properties:
        inserted: {type: integer}
        updated: {type: integer}
        deleted: {type: integer}
        unchanged: {type: integer}
        notFound: {type: integer}
        skipped: {type: integer, description: "Writes that a trigger or a rule of the table suppressed. Present only above 0."}
        rejected: {type: integer, description: Bad rows that were set aside. Present only above 0.}

    RowChange:
      type: object
      required: [action, target]
      properties:
        action: {type: integer}
        target: {type: string}
        before: {type: object, description: Absent for an insert.}
        after: {type: object, description: Absent for a delete.}

    Reject:
      type: object
      required: [action, code, message, row]
      properties:
        action: {type: integer, description: Counts from 0.}
        file: {type: string}
        line: {type: integer}
        column: {type: string}
        code: {type: string}
        message: {type: string}
        row:
          description: The text of each column that the action reads, or the line itself if it could not be split.
          type: [object, string]
          additionalProperties: {type: [string, "null"]}

    Refusal:
      type: object
      required: [error]
      additionalProperties: false
      properties:
        error: {$ref: "#/components/schemas/Error"}

    Error:
      type: object
      required: [code, message]
      properties:
        code: {type: string, description: "A transaction's error code, or UNAUTHORIZED, NOT_FOUND or UNAVAILABLE."}
        message: {type: string}
        action: {type: integer, description: Counts from 0.}
        file: {type: string}
        line: {type: integer}
        column: {type: string}
        more: {type: array, maxItems: 99, items: {$ref: "#/components/schemas/RowError"}, description: The next bad rows of the same source.}

    RowError:
      type: object
      required: [message]
      properties:
        file: {type: string}
        line: {type: integer}
        column: {type: string}
        message: {type: string}

    Texts:
      type: object
      additionalProperties: {type: string}
