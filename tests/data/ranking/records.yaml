# Model-written drafts. Neighbours name each other's subjects in their bodies on purpose.

- id: postgres-pool
  title: Postgres connection pool runs dry during exports
  tags: [postgres, pool]
  symptoms: ["QueuePool limit of size 5 overflow 10 reached, connection timed out"]
  problem: API requests hang waiting for a database connection while a CSV export is streaming.
  rootCause: >-
    The generator held its session until the download ended. We first suspected a deadlock between
    transactions, but pg_locks showed no deadlock, and no migration was holding a lock on the orders table.
  resolution: >-
    Read each page in a session of its own. Leave the Redis client alone: Redis has its own
    connections, and the Redis client count stayed flat.
  whenToUse: A slow download starves other requests.
- id: postgres-deadlock
  title: Deadlock when two transfers update the same accounts
  tags: [postgres, transactions]
  symptoms: ["psycopg.errors.DeadlockDetected: deadlock detected"]
  problem: Concurrent transactions lock account rows in opposite order, and one is rolled back.
  rootCause: >-
    Each transfer took its sender first. Blocked transfers each keep a connection, so the pool fills
    and the graphs look like pool exhaustion. A bigger connection pool only adds more waiters.
  resolution: >-
    Select both rows FOR UPDATE, ordered by id. The backfill migration must use that order too, as
    must any later migration that touches balances or rebuilds their index.
  whenToUse: One transaction writes several rows.
- id: migration-lock
  title: Migration that adds an index blocks writes to orders
  tags: [postgres, alembic]
  symptoms: ["canceling statement due to lock timeout"]
  problem: Checkout freezes during a deploy while Alembic builds an index on a large table.
  rootCause: >-
    A plain CREATE INDEX holds a share lock. It is not a deadlock, though it was reported as one:
    the deadlock detector never fires. Writers queue, each with a connection, until the pool is empty.
  resolution: >-
    Build it CONCURRENTLY in an autocommit block. Pause the CSV export first, since the build waits
    for every open transaction and an export can last for minutes.
  whenToUse: Changing the schema of a busy table.
- id: redis-clients
  title: Redis refuses clients after each Celery task opens its own
  tags: [redis]
  symptoms: ["redis.exceptions.ConnectionError: max number of clients reached"]
  problem: The number of Redis connections climbs all day until the server refuses new ones.
  rootCause: >-
    A client was built inside the task. Cache reads then fail, so every cache key looks expired and
    the database takes the load, much as in a cache stampede. A failed task is retried, and so runs twice.
  resolution: >-
    Build one client per process, as we do for the Postgres pool. Unlike Postgres, it needs no
    pool size.
  whenToUse: Creating a client in a worker.
- id: cache-stampede
  title: Cache stampede when the catalogue key expires
  tags: [cache]
  problem: Database load spikes on the hour, when the hot cache key expires and every request rebuilds it.
  rootCause: >-
    All entries shared one TTL in Redis. Redis itself is healthy, and Redis connections stay level.
    The hourly cron schedule was a false lead: the spike stays with cron off.
  resolution: >-
    Add jitter, and let one Celery task refresh the entry while others serve the stale one. The CDN
    also serves stale pages, so purge the CDN before you measure.
  whenToUse: Many readers share one costly value.
- id: celery-twice
  title: Long Celery tasks run twice
  tags: [celery]
  problem: Customers get duplicate invoice emails when a task lasts over an hour.
  rootCause: >-
    The Redis broker hands out a message again after its visibility timeout. Redis has no real
    acknowledgement, so the client emulates it. Stripe webhook retries were ruled out: each webhook
    arrived once, with a valid signature.
  resolution: >-
    Raise visibility_timeout and make the task idempotent. The cron schedule needs no change, as
    cron fired only once.
  whenToUse: A job outlasts the broker's patience.
- id: cron-dst
  title: Nightly cron job is skipped when daylight saving starts
  tags: [scheduling]
  problem: The 02:30 billing run did not happen on the Sunday that the clocks went forward.
  rootCause: >-
    That local time does not exist on that day. In autumn the Celery task runs twice instead, and
    sends each invoice twice. Celery beat follows the timezone setting.
  resolution: >-
    Schedule in UTC. Pass the task an aware datetime, since a naive datetime would be read in the
    server's timezone.
  whenToUse: Scheduling in the small hours.
- id: naive-datetime
  title: Naive datetime breaks the trial expiry comparison
  tags: [python, timezone]
  symptoms: ["TypeError: can't compare offset-naive and offset-aware datetimes"]
  problem: Checking whether a trial has ended crashes for accounts loaded from the database.
  rootCause: >-
    utcnow() carries no zone. Daylight saving is not involved, though the nightly cron job hit it
    first. The JWT code had the same call, where it made a token look expired.
  resolution: Use datetime.now(UTC) everywhere, including the JWT helper that stamps each token.
  whenToUse: Comparing stored times with the present.
- id: jwt-skew
  title: Fresh JWT is rejected because of clock skew
  tags: [auth]
  symptoms: ["jwt.exceptions.ImmatureSignatureError: The token is not yet valid (iat)"]
  problem: Some users get a 401 straight after login, and a retry a second later works.
  rootCause: >-
    The issuer's clock ran ahead. The session cookie was sent, so this is not the Safari cookie
    fault. The signature is fine too: signature verification passes before the claims are read.
  resolution: >-
    Allow 30 seconds of leeway. The 401 lacks CORS headers, so the browser reports a CORS failure;
    read the server's log instead.
  whenToUse: One machine issues tokens and another checks them.
- id: safari-cookie
  title: Safari drops the session cookie in the embedded checkout
  tags: [auth, browser]
  problem: Shoppers on Safari are logged out inside the iframe on a partner's site.
  rootCause: >-
    Third-party cookies are blocked. CORS was set correctly and the preflight passed, so changing
    CORS does nothing. The JWT inside the cookie is valid; the JWT just never arrives.
  resolution: >-
    Serve the frame from the partner's subdomain through our nginx proxy, and have nginx rewrite the
    cookie's domain.
  whenToUse: Embedding a page that needs a login.
- id: cors-preflight
  title: CORS preflight fails behind the auth middleware
  tags: [browser]
  symptoms: ["Response to preflight request doesn't pass access control check"]
  problem: The browser blocks PUT calls from the dashboard, although curl works.
  rootCause: >-
    OPTIONS carries no cookie and no JWT, so the middleware answered 401. Safari and Chrome agree
    here, whatever the cookie settings. File upload was noticed first, as every upload is a PUT.
  resolution: Put the CORS layer outermost. Do not add the headers in nginx too, or nginx doubles them.
  whenToUse: Calling the API from another origin.
- id: webhook-signature
  title: Stripe webhook signature fails once the body is parsed
  tags: [payments]
  symptoms: ["No signatures found matching the expected signature for payload"]
  problem: Every webhook is answered with 400, and paid orders stay pending.
  rootCause: >-
    The JSON was serialised again before the check. Clock skew gives a similar refusal, but the clock
    was right and skew has its own message. The nginx proxy passes the body untouched.
  resolution: >-
    Verify the raw bytes. Stripe then replays the backlog, so guard against a duplicate invoice and
    duplicate emails.
  whenToUse: Checking an HMAC over a request.
- id: nginx-upload
  title: nginx rejects large uploads
  tags: [nginx]
  symptoms: ["413 Request Entity Too Large"]
  problem: Uploading a photo over one megabyte fails before it reaches the application.
  rootCause: >-
    client_max_body_size has a small default. The error page has no CORS headers, so the browser
    blames CORS even though the preflight passed.
  resolution: >-
    Raise it for that location only. Keep it apart from the websocket location, because the websocket
    needs its own proxy timeout. Stream the image to disk, or a large image fills the pod's memory.
  whenToUse: Accepting files through a proxy.
- id: websocket-idle
  title: Idle websocket closes after sixty seconds
  tags: [websocket]
  symptoms: ["WebSocket closed with code 1006"]
  problem: Live order updates disconnect whenever nothing is sent for a minute.
  rootCause: >-
    nginx ends a silent upstream at proxy_read_timeout. A rolling deploy also drops sockets when a pod
    gets SIGTERM, but there was no deploy and no pod restarted.
  resolution: Ping every 25 seconds. Raising the nginx limit, as we did for uploads, only delays it.
  whenToUse: Holding a connection open through a proxy.
- id: pod-oom
  title: Thumbnail pod is killed for exceeding its memory limit
  tags: [kubernetes]
  symptoms: ["Last State: Terminated, Reason: OOMKilled, Exit Code: 137"]
  problem: The pod restarts whenever it resizes a very large image.
  rootCause: >-
    Pillow decodes the whole upload, and large uploads became possible when the nginx limit was
    raised. The liveness probe was blamed, but the probe never failed. No SIGTERM is sent, so there
    is no graceful shutdown and no SIGTERM handler runs.
  resolution: Decode with draft() at a reduced size, and cap the pixel count.
  whenToUse: A container dies without a traceback.
- id: liveness-probe
  title: Liveness probe restarts the pod during a slow start
  tags: [kubernetes]
  symptoms: ["Liveness probe failed: connection refused"]
  problem: The search service stays in CrashLoopBackOff while it loads its model.
  rootCause: >-
    Loading outlasts the probe's delay. The exit code is 137, as when a pod is killed for memory, yet
    memory stayed under the limit and a higher memory limit changed nothing.
  resolution: >-
    Add a startupProbe. Baking the model into the Docker image would slow each Docker build and spoil
    the layer cache.
  whenToUse: A service needs long to start.
- id: sigterm-shell
  title: Container ignores SIGTERM and drops requests on deploy
  tags: [docker]
  problem: Each rollout cuts off requests in flight, since graceful shutdown never begins.
  rootCause: >-
    The shell form of CMD makes sh process 1. Kubernetes waits, and then the pod is killed with 137,
    which looks like a memory kill or a failed liveness probe. Every websocket closes at that moment.
  resolution: Use the exec form. It is the last layer, so the Docker build keeps its cache.
  whenToUse: Writing an entrypoint.
- id: docker-cache
  title: Docker build reinstalls dependencies on every commit
  tags: [docker, ci]
  problem: Image builds take nine minutes because the layer cache is never used.
  rootCause: >-
    The source was copied before npm ci. The lockfile had not changed, and npm needs only the lockfile
    and package.json.
  resolution: >-
    Copy those two first. Keep the cache key per platform, or an arm64 laptop reuses amd64 layers;
    arm64 gets a cache key of its own.
  whenToUse: Ordering a Dockerfile.
- id: arm-image
  title: Image built on Apple silicon will not start on the servers
  tags: [docker]
  symptoms: ["exec /usr/local/bin/python: exec format error"]
  problem: An arm64 image pushed from a laptop crashes at once on amd64 nodes.
  rootCause: >-
    Docker builds for the host. The pod goes into CrashLoopBackOff before any liveness probe runs, so
    tuning the probe is no use.
  resolution: >-
    Pass --platform linux/amd64. The first Docker build misses the layer cache and reinstalls all
    dependencies, so expect one slow build.
  whenToUse: Publishing from a Mac.
- id: npm-lockfile
  title: npm ci fails after a merge leaves the lockfile behind
  tags: [node, ci]
  symptoms: ["npm ci can only install packages when your package.json and package-lock.json are in sync"]
  problem: The pipeline stops at install, while npm install works locally.
  rootCause: >-
    A conflict was settled by taking one side. It shows in the Docker build, but clearing the Docker
    cache does not help, and it is not a flaky test: a flaky step would pass on a retry.
  resolution: Regenerate the file. That may upgrade Playwright, so fetch Playwright's browsers again.
  whenToUse: Two branches changed dependencies.
- id: playwright-click
  title: Playwright click is flaky while a dialog animates
  tags: [e2e]
  problem: The checkout test fails one run in ten because the click lands on the fading overlay.
  rootCause: >-
    A forced click skips the wait for stability. Test order is irrelevant: it fails alone too, in any
    order, and no pytest fixture or shared fixture state is involved.
  resolution: Drop force and turn on reduced motion. This holds in Safari too, once the cookie banner is shut.
  whenToUse: A browser test fails only at times.
- id: fixture-leak
  title: pytest fixture leaks settings, so results depend on test order
  tags: [pytest]
  problem: A test passes alone and fails in the full suite.
  rootCause: >-
    A session fixture returned one mutable dict. It was filed as flaky beside the flaky Playwright
    click, but Playwright plays no part. One test changed the timezone, and the next read that timezone.
  resolution: Give each test a copy, and shuffle the suite in CI.
  whenToUse: Sharing an object between tests.
- id: cdn-stale
  title: CDN serves a stale index.html after a release
  tags: [frontend]
  symptoms: ["ChunkLoadError: Loading chunk 412 failed"]
  problem: Visitors see a blank page after a release, because old HTML names bundles that are gone.
  rootCause: >-
    The page had the same year-long TTL as hashed assets. It was not the Docker layer cache: the Docker
    build had the new files, and nginx served them.
  resolution: >-
    Send no-cache for HTML. Avoid purging everything, which sends a stampede to the origin; the last
    stampede doubled database load.
  whenToUse: Setting cache headers.
- id: csv-bom
  title: 导出的 CSV 用 Excel 打开是乱码
  tags: [导出]
  aliases: [garbled CSV in Excel]
  problem: 运营下载订单报表后，用 Excel 打开，中文全部显示为乱码。
  rootCause: 文件没有 BOM，被当成 GBK 读取。起初怀疑 MySQL 字符集，但数据库字符集正确，昵称里的表情也能保存，表情在文本编辑器里显示正常。
  resolution: 改用 utf-8-sig 写出。导出时的分页不用改，分页查询与编码无关。
  whenToUse: 生成给表格软件用的文件时。
- id: mysql-emoji
  title: MySQL 保存带表情的昵称失败
  tags: [mysql, 字符集]
  symptoms: ["ERROR 1366 (HY000): Incorrect string value for column 'nickname'"]
  problem: 用户昵称含有表情时注册失败，数据库拒绝写入。
  rootCause: utf8 只存三个字节。非严格模式下会变成乱码，导出的报表也是乱码，但这与 Excel 打开文件的乱码不同。微信登录带回的昵称最常触发，微信回调本身没有问题。
  resolution: 改为 utf8mb4。改表会造成主从延迟，先确认从库延迟已经恢复再切流量。
  whenToUse: 保存用户输入的文字时。
- id: deep-paging
  title: 订单列表深度分页越翻越慢
  tags: [mysql, 分页]
  problem: 翻到几千页以后，分页查询要十几秒，接口超时。
  rootCause: OFFSET 要扫描并丢弃前面的行。慢查询跑在从库上，还会加大主从延迟，但从库延迟只是结果。导出报表也走这个查询，所以导出 CSV 同样很慢。
  resolution: 用上一页最后的主键作游标。库存列表也照此修改，库存扣减不受影响。
  whenToUse: 遍历大表时。
- id: replica-lag
  title: 主从延迟导致刚下的订单查不到
  tags: [mysql, 读写分离]
  problem: 下单成功后立刻打开详情页，从库还没同步，提示订单不存在。
  rootCause: 读请求都发往从库。微信支付回调也会因此查不到订单，回调失败后微信会重复通知。读到旧库存看起来像超卖，但库存在主库上是对的，并没有超卖。
  resolution: 写入后五秒内读主库。订单列表的分页仍读从库，分页可以容忍旧数据。
  whenToUse: 写完马上要读时。
- id: oversell
  title: 秒杀时库存超卖
  tags: [并发]
  problem: 并发下单时库存被扣成负数，卖出的数量多于实际库存。
  rootCause: 先查询再扣减，两步之间没有锁。曾怀疑主从延迟，但查询走的是主库，与从库延迟无关。也排查过支付回调重复，回调记录里没有重复入账。
  resolution: 用带条件的 UPDATE 一步扣减，并检查影响行数。不需要分布式锁，分布式锁过期反而会带来新的问题。
  whenToUse: 多个请求修改同一个计数时。
- id: wechat-callback
  title: 微信支付回调重复导致重复入账
  tags: [支付, 幂等]
  problem: 同一笔充值收到多次通知，用户余额增加了两次。
  rootCause: 应答太慢，微信会重发。重复的通知还会再次扣减库存，库存对不上，曾被误报为超卖，其实与秒杀超卖无关。
  resolution: 给交易号加唯一索引。只靠分布式锁不够，锁过期或释放以后，下一次通知仍能拿到分布式锁。
  whenToUse: 处理第三方的异步通知时。
- id: lock-expiry
  title: 分布式锁提前过期，被别的进程释放
  tags: [redis, 锁]
  problem: 对账任务还没跑完锁就过期了，两个进程同时执行。
  rootCause: 租期固定为三十秒。两个进程都会补单，造成重复入账，看起来像支付回调重复，但微信回调只来过一次。
  resolution: 定时续期，释放前核对持有者。秒杀的库存扣减不用这把锁，秒杀不受影响。
  whenToUse: 持锁时间无法预计时。
