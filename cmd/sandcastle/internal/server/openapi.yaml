openapi: 3.1.0
info:
  title: Sandcastle
  version: 1.0.0
  description: |
    The API of `sandcastle serve`. Under /v1 it changes by additions alone, so a client must skip
    the fields, events and values that it does not know. A request with an unknown field is refused.

    Texts in answers come from agents, scripts and trackers. Show them as text.

    Where a route takes a run's or a work's id, any prefix that only one has will do.
security:
  - token: []

paths:
  /health:
    get:
      operationId: health
      summary: Whether the server is up
      security: []
      responses:
        "200":
          description: It is.
          content: {application/json: {schema: {type: object, required: [status], properties: {status: {const: ok}}}}}
        default: {$ref: "#/components/responses/Error"}
  /:
    get:
      operationId: signIn
      summary: The page that asks for the token, and loads the dashboard with it
      responses:
        "200": {description: The page., content: {text/html: {}}}
        "401": {description: The same page., content: {text/html: {}}}
        default: {$ref: "#/components/responses/Error"}
  /dashboard.js:
    get:
      operationId: getDashboard
      summary: The dashboard, for that page
      responses:
        "200": {description: One script., content: {text/javascript: {}}}
        default: {$ref: "#/components/responses/Error"}
  /run:
    post:
      operationId: solve
      summary: Have an agent write a Python script for a task, and mend it until it runs
      description: It ends if the client goes. It needs no repository.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/SolveRequest"}}}
      responses:
        "200":
          description: "The result, also if no try succeeded. With `Accept: text/event-stream`, the steps come first."
          content:
            application/json: {schema: {$ref: "#/components/schemas/SolveResult"}}
            text/event-stream:
              x-events:
                step-start: {$ref: "#/components/schemas/SolveStep"}
                step: {$ref: "#/components/schemas/SolveStep"}
                notice: {type: object, required: [text], properties: {text: {type: string}}}
                result: {$ref: "#/components/schemas/SolveResult"}
        default: {$ref: "#/components/responses/Error"}
  /bridge:
    get:
      operationId: bridge
      summary: A WebSocket that drives sandboxes, as docs/bridge.md describes
      responses:
        "101": {description: The connection is now a WebSocket.}
        default: {$ref: "#/components/responses/Error"}
  /v1/openapi.yaml:
    get:
      operationId: getDocument
      summary: This document
      responses:
        "200": {description: The document., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/server:
    get:
      operationId: getServer
      summary: What this server is
      responses:
        "200":
          description: The server.
          content: {application/json: {schema: {$ref: "#/components/schemas/Server"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/profiles:
    get:
      operationId: listProfiles
      summary: The profiles that a client can choose among
      responses:
        "200":
          description: The first has an empty name, and is the config without a profile.
          content:
            application/json:
              schema: {type: object, required: [profiles], properties: {profiles: {type: array, items: {$ref: "#/components/schemas/Profile"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs:
    get:
      operationId: listRuns
      summary: The repository's runs, whichever process started them, the newest first
      parameters:
        - {name: open, in: query, schema: {type: boolean, default: false}, description: "Only those that are running, or were interrupted and not dealt with."}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
        - {name: before, in: query, schema: {type: string}, description: The `next` of the page before.}
      responses:
        "200":
          description: One page.
          content: {application/json: {schema: {$ref: "#/components/schemas/RunList"}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: startRun
      summary: Start a run
      description: The answer comes once the run has had its turn and passed its first checks. The run outlives the request.
      parameters:
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/StartRequest"}}}
      responses:
        "202": {$ref: "#/components/responses/Started"}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: getRun
      summary: One run, with its result so far
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{id}/events:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: followRun
      summary: A run's events, from the first
      description: Each has an `id`. The stream's last event is `done`; if it ends without that, ask again with the last id.
      parameters:
        - {name: Last-Event-ID, in: header, schema: {type: string}, description: Go on after the event with this id.}
        - {name: follow, in: query, schema: {type: boolean, default: true}, description: Wait for more until the run has ended.}
      responses:
        "200":
          description: Server-sent events.
          content:
            text/event-stream:
              x-events:
                message: {$ref: "#/components/schemas/Event"}
                done: {$ref: "#/components/schemas/RunRecord"}
                error: {$ref: "#/components/schemas/Error"}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{id}/diff:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: getDiff
      summary: The files that a run has changed, also while it runs
      responses:
        "200":
          description: The files, with their counts of lines.
          content: {application/json: {schema: {$ref: "#/components/schemas/RunDiff"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{id}/patch:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: getPatch
      summary: The same change as a patch, of any size
      responses:
        "200": {description: What `git diff` prints., content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{id}/stop:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: stopRun
      summary: Stop a run, and wait until its work has been kept
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{id}/resume:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: resumeRun
      summary: Go on with a run that was cut short, under the same id
      parameters:
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/ResumeRequest"}}}
      responses:
        "202": {$ref: "#/components/responses/Started"}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{id}/merge:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: mergeRun
      summary: Merge an ended run's branch into its target, through the queue and the check
      description: The merge is a run of its own, of the kind `merge`. Its `merge` says what came of it once it has ended.
      parameters:
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/MergeRequest"}}}
      responses:
        "202": {$ref: "#/components/responses/Started"}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{id}/discard:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: discardRun
      summary: Drop an ended run's worktree and branch
      responses:
        "200":
          description: What was removed, and what was kept.
          content: {application/json: {schema: {$ref: "#/components/schemas/Cleanup"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/changes:
    get:
      operationId: followRuns
      summary: Changes to the list of runs
      description: |
        First a `run` for each of the newest 200 and each older one that is open, the oldest first,
        and then `ready`. From then on, a `run` whenever one of those has changed or one has begun.
      responses:
        "200":
          description: Server-sent events, without end.
          content:
            text/event-stream:
              x-events:
                run: {$ref: "#/components/schemas/RunRecord"}
                ready: {type: object}
                error: {$ref: "#/components/schemas/Error"}
        default: {$ref: "#/components/responses/Error"}
  /v1/tasks:
    get:
      operationId: listTasks
      summary: The tracker's tasks
      parameters:
        - {name: profile, in: query, schema: {type: string}}
      responses:
        "200":
          description: The tasks, in the tracker's order.
          content:
            application/json:
              schema: {type: object, required: [tasks], properties: {tasks: {type: array, items: {$ref: "#/components/schemas/Task"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/tasks/{id}/retry:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: retryTask
      summary: Work on one task again, with the flags of the last `sandcastle work`
      description: The retry is a work of its own, with a report of its own.
      parameters:
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/RetryRequest"}}}
      responses:
        "202":
          description: It has passed its preflight.
          headers: {Location: {schema: {type: string}}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/works/{id}/stop:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: stopWork
      summary: Stop a `sandcastle work` or a retry, and wait until its agents' work has been kept
      description: The id may be `latest`.
      responses:
        "200":
          description: Its report.
          content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/reports/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: getReport
      summary: What came of a `sandcastle work`, which may be going on. The id `latest` gives the whole night
      parameters:
        - {name: diffs, in: query, schema: {type: boolean, default: false}, description: Add each file's hunks.}
      responses:
        "200":
          description: The report.
          content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    ID: {name: id, in: path, required: true, schema: {type: string}}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: The same request with the same key starts nothing more, and is answered with what the first one started.
      schema: {type: string, maxLength: 255}
  responses:
    Error:
      description: |
        400 malformed; 401 no token or a wrong one; 403 a foreign Host or Origin; 404 no such thing;
        409 no repository, or an idempotency key of another request; 413 too large; 422 refused as it stands; 429 busy;
        500 failed; 503 shutting down.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Run:
      description: The run.
      content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
    Started:
      description: The run, which has begun.
      headers: {Location: {schema: {type: string}}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string, description: "The cause and the cure, for a person."}
    Strings: {type: array, items: {type: string}}
    Time: {type: string, format: date-time}
    Status: {type: string, enum: [running, completed, exhausted, failed, limited, cancelled, interrupted]}
    MergeStatus: {type: string, enum: [merged, nothing, conflict, check-failed, blocked, held]}
    Phase: {type: string, enum: [worktree, copy, hook, sandbox, sync, prompt, agent, terminal, collect, wait, clean-up, merge, check, mend]}

    SolveRequest:
      type: object
      required: [prompt]
      additionalProperties: false
      properties:
        prompt: {type: string, description: "What the script must do, in at most 100 KiB."}
        profile: {type: string}
    StartRequest:
      type: object
      additionalProperties: false
      properties:
        prompt: {type: string, description: It reaches the agent byte for byte. By default the profile's.}
        profile: {type: string}
        name: {type: string}
        strategy: {type: string, enum: [branch, merge-to-head], description: By default the profile's.}
        branch: {type: string, description: "The branch to commit to, which makes the strategy `branch`. By default a new one."}
        baseBranch: {type: string}
        into: {type: string, description: The target branch.}
        maxIterations: {type: integer, minimum: 1}
        maxCost: {type: number, exclusiveMinimum: 0, description: "In US dollars, and no more than the profile's."}
        maxTokens: {type: integer, minimum: 1, description: No more than the profile's.}
    ResumeRequest:
      type: object
      additionalProperties: false
      properties:
        newSession: {type: boolean, description: Start the agent afresh on the work that is there.}
    MergeRequest:
      type: object
      additionalProperties: false
      properties:
        profile: {type: string, description: "It gives the check and its sandbox. The run's own check, if it had one, comes first."}
        resolve: {type: boolean, description: Give a conflict to the agent.}
        allowProtected: {type: boolean, description: Merge what was held for a person to look at.}
    RetryRequest:
      type: object
      additionalProperties: false
      properties:
        note: {type: string, description: "Advice for the agent, or the answer to its question."}

    Server:
      type: object
      required: [version, jobs]
      properties:
        version: {type: string}
        repository: {type: string, description: The name of its folder. Absent outside a repository.}
        jobs: {type: integer}
    Profile:
      type: object
      required: [name, strategy, hasCheck, hasPrompt]
      properties:
        name: {type: string}
        agent: {type: string}
        sandbox: {type: string}
        networkMode: {type: string}
        strategy: {type: string}
        hasCheck: {type: boolean}
        hasPrompt: {type: boolean}

    RunList:
      type: object
      required: [runs]
      properties:
        runs: {type: array, items: {$ref: "#/components/schemas/RunRecord"}}
        next: {type: string, description: "If there are more, the `before` of the next page."}
    RunRecord:
      type: object
      required: [runId, kind, status, sourceBranch, targetBranch, startedAt, iterationCount, commitCount, usage]
      properties:
        runId: {type: string}
        name: {type: string}
        kind: {type: string, enum: [run, interactive, shell, merge, preflight, sandbox, worktree]}
        status: {$ref: "#/components/schemas/Status"}
        phase: {$ref: "#/components/schemas/Phase"}
        merge: {$ref: "#/components/schemas/MergeStatus"}
        discarded: {type: boolean}
        agent: {type: string}
        sandbox: {type: string}
        strategy: {type: string}
        sourceBranch: {type: string}
        targetBranch: {type: string}
        startedAt: {$ref: "#/components/schemas/Time"}
        endedAt: {$ref: "#/components/schemas/Time"}
        iterationCount: {type: integer}
        commitCount: {type: integer}
        usage: {$ref: "#/components/schemas/Usage"}
    Run:
      type: object
      allOf: [{$ref: "#/components/schemas/RunRecord"}]
      required: [resumable, result]
      properties:
        resumable: {type: boolean}
        mergedSince: {type: boolean, description: "It left its commits on a branch, and its target has them by now."}
        result: {$ref: "#/components/schemas/Result"}
    Result:
      type: object
      required: [runId, status, branch, commits, stdout, iterations]
      properties:
        runId: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        limit: {$ref: "#/components/schemas/Limit"}
        merge: {$ref: "#/components/schemas/MergeStatus"}
        mergeReason: {type: string}
        needsGitMerge: {type: boolean}
        mergeCommit: {type: string}
        resolved: {type: boolean}
        check: {$ref: "#/components/schemas/Check"}
        branch: {type: string, description: Where the commits are now.}
        commits: {type: array, items: {type: object, required: [sha], properties: {sha: {type: string}}}}
        savedRefs: {$ref: "#/components/schemas/Strings"}
        completionSignal: {type: string}
        stdout: {type: string, description: Empty. The agent's words are in the events.}
        output: {description: The structured output.}
        iterations:
          type: array
          items:
            type: object
            required: [usage]
            properties: {sessionId: {type: string}, sessionFilePath: {type: string}, usage: {$ref: "#/components/schemas/Usage"}}
        hosts: {type: array, items: {$ref: "#/components/schemas/Host"}}
        exitCode: {type: integer}
        logFilePath: {type: string}
        preservedWorktreePath: {type: string}
        warnings: {$ref: "#/components/schemas/Strings"}
        error: {type: string}
    Limit:
      type: object
      required: [name, setting]
      properties: {name: {type: string}, setting: {type: string, description: "Its value, as the flag would take it."}}
    Usage:
      type: object
      required: [inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens]
      properties:
        inputTokens: {type: integer}
        outputTokens: {type: integer}
        cacheReadTokens: {type: integer}
        cacheWriteTokens: {type: integer}
        costUsd: {type: number}
    Check:
      type: object
      required: [command, commit, passed, output]
      properties: {command: {type: string}, commit: {type: string}, passed: {type: boolean}, reason: {type: string}, output: {type: string}}
    Host:
      type: object
      required: [address, refused, count]
      properties: {address: {type: string}, refused: {type: boolean}, reason: {type: string}, allowWith: {type: string}, count: {type: integer}}
    Event:
      type: object
      required: [time, runId, kind, offset]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        runId: {type: string}
        offset: {type: integer, description: The event's id in the stream.}
        iteration: {type: integer}
        kind: {type: string, enum: [start, phase, text, tool-call, tool-result, usage, session, notice, warning, commits, sync, check, network, end]}
        text: {type: string}
        start:
          type: object
          required: [agent, sandbox, strategy, sourceBranch, targetBranch, maxIterations, logFilePath]
          properties:
            name: {type: string}
            agent: {type: string}
            sandbox: {type: string}
            strategy: {type: string}
            sourceBranch: {type: string}
            targetBranch: {type: string}
            maxIterations: {type: integer}
            logFilePath: {type: string}
        phase: {$ref: "#/components/schemas/Phase"}
        tool:
          type: object
          properties: {id: {type: string}, name: {type: string}, input: {type: string}, output: {type: string}, failed: {type: boolean}}
        usage: {$ref: "#/components/schemas/Usage"}
        commits: {$ref: "#/components/schemas/Strings"}
        sync:
          type: object
          required: [out, bytes, done]
          properties: {out: {type: boolean}, bytes: {type: integer}, done: {type: boolean}}
        check: {$ref: "#/components/schemas/Check"}
        host: {$ref: "#/components/schemas/Host"}
        end:
          type: object
          required: [status]
          properties: {status: {type: string}, merge: {type: string}, branch: {type: string}, error: {type: string}}
    RunDiff:
      type: object
      required: [runId, uncommitted, files]
      properties:
        runId: {type: string}
        base: {type: string}
        tip: {type: string}
        uncommitted: {type: boolean}
        files: {type: array, items: {$ref: "#/components/schemas/ChangedFile"}}
    Cleanup:
      type: object
      required: [removed, kept]
      properties:
        removed: {type: array, items: {$ref: "#/components/schemas/Leftover"}}
        kept: {type: array, items: {$ref: "#/components/schemas/Leftover"}}
        warnings: {$ref: "#/components/schemas/Strings"}
    Leftover:
      type: object
      required: [kind, name]
      properties: {kind: {type: string}, name: {type: string}, runId: {type: string}, commit: {type: string}, reason: {type: string}}

    Task:
      type: object
      required: [id, title, body, dependsOn, waitsFor, state, branch]
      properties:
        id: {type: string}
        title: {type: string}
        body: {type: string}
        url: {type: string}
        dependsOn: {$ref: "#/components/schemas/Strings"}
        waitsFor: {$ref: "#/components/schemas/Strings"}
        state: {type: string, enum: [ready, waiting, stuck, done]}
        reason: {type: string}
        branch: {type: string}
        commit: {type: string}
    Outcome: {type: string, enum: [landed, no-change, check-failed, conflict, held, rejected, blocked, failed, not-started, running]}
    Report:
      type: object
      required: [workId, works, status, into, jobs, tasks]
      properties:
        workId: {type: string}
        works: {type: array, items: {type: object, required: [workId, status], properties: {workId: {type: string}, status: {$ref: "#/components/schemas/Status"}}}}
        previousWorkId: {type: string}
        retry: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        limit: {$ref: "#/components/schemas/Limit"}
        into: {type: string}
        base: {type: string}
        jobs: {type: integer}
        startedAt: {$ref: "#/components/schemas/Time"}
        endedAt: {$ref: "#/components/schemas/Time"}
        tasks: {type: array, items: {$ref: "#/components/schemas/TaskReport"}, description: The risky ones first.}
        logFilePath: {type: string}
        warnings: {$ref: "#/components/schemas/Strings"}
        error: {type: string}
    TaskReport:
      type: object
      required: [id, title, outcome, branch, usage]
      properties:
        id: {type: string}
        title: {type: string}
        url: {type: string}
        dependsOn: {$ref: "#/components/schemas/Strings"}
        outcome: {$ref: "#/components/schemas/Outcome"}
        reason: {type: string}
        needsGitMerge: {type: boolean}
        earlier: {type: boolean}
        branch: {type: string}
        runIds: {$ref: "#/components/schemas/Strings"}
        commit: {type: string}
        base: {type: string}
        tip: {type: string}
        check: {$ref: "#/components/schemas/Check"}
        resolved: {type: boolean}
        preservedWorktreePath: {type: string}
        leftovers: {type: boolean}
        pullRequestUrl: {type: string}
        worker: {type: integer}
        startedAt: {$ref: "#/components/schemas/Time"}
        endedAt: {$ref: "#/components/schemas/Time"}
        usage: {$ref: "#/components/schemas/Usage"}
        hosts: {type: array, items: {$ref: "#/components/schemas/Host"}}
        logFilePath: {type: string}
        warnings: {$ref: "#/components/schemas/Strings"}
        risks:
          type: array
          items: {type: object, required: [kind], properties: {kind: {type: string}, details: {$ref: "#/components/schemas/Strings"}}}
        change: {$ref: "#/components/schemas/Change"}
        attempts:
          type: array
          items:
            type: object
            required: [workId, worker, outcome, startedAt, endedAt]
            properties:
              workId: {type: string}
              runIds: {$ref: "#/components/schemas/Strings"}
              worker: {type: integer}
              outcome: {$ref: "#/components/schemas/Outcome"}
              startedAt: {$ref: "#/components/schemas/Time"}
              endedAt: {$ref: "#/components/schemas/Time"}
        spans:
          type: array
          items:
            type: object
            required: [runId, phase, startedAt, endedAt]
            properties:
              runId: {type: string}
              phase: {$ref: "#/components/schemas/Phase"}
              startedAt: {$ref: "#/components/schemas/Time"}
              endedAt: {$ref: "#/components/schemas/Time"}
    Change:
      type: object
      required: [fileCount, added, deleted, files]
      properties:
        fileCount: {type: integer}
        added: {type: integer}
        deleted: {type: integer}
        files: {type: array, items: {$ref: "#/components/schemas/ChangedFile"}}
    ChangedFile:
      type: object
      required: [path, status, added, deleted]
      properties:
        path: {type: string}
        oldPath: {type: string}
        status: {type: string, enum: [added, deleted, modified, renamed]}
        added: {type: integer}
        deleted: {type: integer}
        binary: {type: boolean}
        diff: {type: string}
        diffCut: {type: boolean}

    SolveResult:
      type: object
      required: [success, output, error, retries_used, trace, files]
      properties:
        success: {type: boolean}
        output: {type: string}
        error: {type: string}
        retries_used: {type: integer}
        trace: {type: array, items: {$ref: "#/components/schemas/SolveStep"}}
        files:
          type: array
          items:
            type: object
            description: An image. An SVG can hold scripts, so show one only through an img element.
            required: [name, media_type, content]
            properties: {name: {type: string}, media_type: {type: string}, content: {type: string, contentEncoding: base64}}
    SolveStep:
      type: object
      required: [kind, try, seconds]
      properties:
        kind: {type: string, enum: [coder, install, run, critic]}
        try: {type: integer}
        seconds: {type: number}
        script: {type: string}
        requirements: {$ref: "#/components/schemas/Strings"}
        cached: {type: boolean}
        output: {type: string}
        stderr: {type: string}
        advice: {type: string}
        usage: {$ref: "#/components/schemas/Usage"}
        failure: {type: string}
        error: {type: string}
