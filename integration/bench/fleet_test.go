package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/integration/rig"
	"spillway/integration/servers"
)

// newFleet has a PostgreSQL of its own, which syncs its commits.
func newFleet(b *testing.B) *rig.Fleet {
	return rig.NewFleetOn(b, servers.NewPostgres(b), servers.SharedS3(b))
}

func serveHost(f *rig.Fleet, name string) *rig.Box {
	box := f.Box(name)
	box.Serve()
	return box
}

// bareConnections are as any Go program would have them, with prepared statements.
func bareConnections(b *testing.B, f *rig.Fleet, count int) *pgxpool.Pool {
	pool, err := pgxpool.New(b.Context(), fmt.Sprintf("%s&pool_max_conns=%d&pool_min_conns=%[2]d", f.Database.URL(), count))
	rig.Check(b, err)
	b.Cleanup(pool.Close)
	return pool
}

// putAlone makes a put's transaction with the same reads and writes as a daemon's, in two round trips.
func putAlone(ctx context.Context, pool *pgxpool.Pool, project, record string, put api.Put) error {
	return pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		var reads, writes pgx.Batch
		reads.Queue(`BEGIN`)
		reads.Queue(`SELECT settings, artifacts, bytes FROM spillway.projects WHERE name = $1 FOR UPDATE`, project)
		reads.Queue(`SELECT record FROM spillway.artifacts WHERE project = $1 AND id = $2`, project, put.ID)
		reads.Queue(`SELECT FROM spillway.spent WHERE project = $1 AND id = $2`, project, put.ID)
		reads.Queue(`SELECT record FROM spillway.artifacts WHERE project = $1 AND folder = $2 AND kind = $3 AND file = $4`, project, put.Subject, put.Kind, put.Name)
		writes.Queue(`INSERT INTO spillway.artifacts VALUES ($1, $2, $3, $4, $5, $5, $2, $6, $7, $8)`,
			project, put.ID, put.Subject, put.Kind, put.Name, time.Now().Add(time.Hour).UnixNano(), record, []byte(put.Content))
		writes.Queue(`UPDATE spillway.projects SET artifacts = artifacts + 1, bytes = bytes + $2 WHERE name = $1`, project, len(put.Content))
		writes.Queue(`INSERT INTO spillway.audit VALUES ($1, $2, 'artifact.put', $2, $3, $4)`, project, uuid.Must(uuid.NewV7()), len(put.Content), time.Now().UnixNano())
		writes.Queue(`COMMIT`)
		if err := conn.SendBatch(ctx, &reads).Close(); err != nil {
			return err
		}
		return conn.SendBatch(ctx, &writes).Close()
	})
}

// BenchmarkFleetPuts has 32 clients over 3 daemons, against 32 connections that each make a put's transaction. Its speed-up is the ratio's inverse.
func BenchmarkFleetPuts(b *testing.B) {
	f := newFleet(b)
	hosts := []*rig.Box{serveHost(f, "a"), serveHost(f, "b"), serveHost(f, "c")}
	fill(b, hosts[0], api.DefaultProject, 1)
	pool, record := bareConnections(b, f, 32), servers.Column[string](f.Database, "SELECT record::text FROM spillway.artifacts")[0]
	count, content, turn := 5000**scale, page(), 0
	newProject := func() string {
		turn++
		fill(b, hosts[0], fmt.Sprint("p", turn), 0)
		return fmt.Sprint("p", turn)
	}
	compare(b, 5, func() time.Duration {
		project := newProject()
		return timed(func() {
			together(b, count, func(n int) error { return putAlone(b.Context(), pool, project, record, artifact(n, content)) })
		})
	}, func() time.Duration {
		project := newProject()
		var clients []*client.Client
		for _, host := range hosts {
			clients = append(clients, host.ClientWith(client.Config{Project: project}))
		}
		return timed(func() {
			together(b, count, func(n int) error {
				_, err := client.Call(b.Context(), clients[n%len(clients)], api.PutArtifact, artifact(n, content))
				return err
			})
		})
	})
}

// BenchmarkFleetGet is against a bare SELECT of that row.
func BenchmarkFleetGet(b *testing.B) {
	f := newFleet(b)
	box := serveHost(f, "a")
	c, ids := fill(b, box, api.DefaultProject, 10_000)
	pool, random := bareConnections(b, f, 1), rand.New(rand.NewPCG(1, 1))
	compare(b, 5000, func() time.Duration {
		var record, content []byte
		return timed(func() {
			rig.Check(b, pool.QueryRow(b.Context(), `SELECT record, content FROM spillway.artifacts WHERE project = $1 AND id = $2`,
				api.DefaultProject, ids[random.IntN(len(ids))]).Scan(&record, &content))
		})
	}, func() time.Duration {
		return timed(func() { rig.Call(box, c, api.GetArtifact, api.Get{ID: ids[random.IntN(len(ids))]}) })
	})
}

// fleetWithRuns ships one run with a log, and copies its rows. Every copy has a log, one of 10 subjects and one of 100 hosts.
func fleetWithRuns(b *testing.B, count int) *rig.Fleet {
	f := newFleet(b)
	first := serveHost(f, "first")
	first.Must("log", "limits", "--max-bytes", "1TB")
	first.Must("run", "--subject", "subject0", "--", "seq", "9000")
	first.Must("stop")
	id := servers.Column[string](f.Database, "SELECT id FROM spillway.runs")[0]
	f.Database.Exec(fmt.Sprintf(`
		CREATE TEMP TABLE copies AS SELECT lpad(n::text, 16, '0') AS copy, 'subject' || n %% 10 AS subject, 'host' || n %% 100 AS machine, n * 1000000::bigint AS earlier
			FROM generate_series(1, %d) AS n;
		CREATE FUNCTION pg_temp.changed(record json, ord bigint, c copies) RETURNS json LANGUAGE sql AS $$ SELECT replace(replace(replace(replace(
			record::text, '%s', c.copy), 'subject0', c.subject), '"first"', '"' || c.machine || '"'), ord::text, (ord - c.earlier)::text)::json $$;
		INSERT INTO spillway.runs SELECT project, copy, ord - earlier, subject, gen_random_uuid(), machine, session, cwd, listed, failed, ended - earlier, shipped,
			pg_temp.changed(record, ord, copies) FROM spillway.runs, copies;
		INSERT INTO spillway.logs SELECT project, 'stdout_' || copy || '.txt', copy, ord - earlier, subject, gen_random_uuid(), machine, session, cwd, failed, hosts, bytes, ended - earlier, shipped,
			object, parts, key, damaged, pg_temp.changed(record, ord, copies) FROM spillway.logs, copies;
		UPDATE spillway.log_usage SET (logs, bytes) = (SELECT count(*), sum(bytes) FROM spillway.logs)`, count, id))
	f.Database.Exec("VACUUM ANALYZE")
	f.Database.Exec("CHECKPOINT")
	return f
}

// BenchmarkFleetManyRuns has 1,000,000 runs with a log each, against a fleet with 1,000.
func BenchmarkFleetManyRuns(b *testing.B) {
	type host struct {
		box   *rig.Box
		c     *client.Client
		mount string
		count int
	}
	var hosts [2]host
	var ready time.Duration
	var peak func() float64
	var large *rig.Fleet
	for i, count := range []int{1000, 1_000_000} {
		large = fleetWithRuns(b, count)
		box := large.Box("b")
		ready = timed(func() { box.Must("history", "--limit", "1") })
		peak = watchMemory(box.Status().PID, "VmRSS")
		hosts[i] = host{box, box.Client(), box.Mount(), count}
	}
	random := rand.New(rand.NewPCG(1, 1))
	for _, operation := range []struct {
		name string
		do   func(h host, n int)
	}{
		{"history", func(h host, _ int) { rig.Call(h.box, h.c, api.ListRuns, api.RunQuery{}) }},
		{"history-later-page", func(h host, n int) {
			rig.Call(h.box, h.c, api.ListRuns, api.RunQuery{After: fmt.Sprintf("%016d", 1+n/2)})
		}},
		{"history-of-host", func(h host, n int) {
			rig.Call(h.box, h.c, api.ListRuns, api.RunQuery{Host: fmt.Sprint("host", n%100), Limit: 8})
		}},
		{"history-failed", func(h host, _ int) { rig.Call(h.box, h.c, api.ListRuns, api.RunQuery{Failed: true}) }},
		{"logs", func(h host, _ int) { rig.Call(h.box, h.c, api.ListLogs, api.LogQuery{}) }},
		{"logs-of-subject", func(h host, n int) {
			rig.Call(h.box, h.c, api.ListLogs, api.LogQuery{Subject: fmt.Sprint("subject", n%10)})
		}},
		{"logs-of-host", func(h host, n int) {
			rig.Call(h.box, h.c, api.ListLogs, api.LogQuery{Host: fmt.Sprint("host", n%100), Limit: 8})
		}},
		{"lookup", func(h host, n int) {
			_, err := os.Stat(fmt.Sprintf("%s/subject%d/log/stdout_%016d.txt", h.mount, n%10, n))
			rig.Check(b, err)
		}},
		{"list-subjects", func(h host, _ int) {
			_, err := os.ReadDir(h.mount)
			rig.Check(b, err)
		}},
	} {
		b.Run(operation.name, func(b *testing.B) {
			on := func(h host) func() time.Duration {
				return func() time.Duration { return timed(func() { operation.do(h, 1+random.IntN(h.count)) }) }
			}
			compare(b, 300, on(hosts[0]), on(hosts[1]))
		})
	}
	b.Run("footprint", func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(ready.Seconds(), "ready-s")
		b.ReportMetric(peak(), "peak-resident-MiB")
		b.ReportMetric(servers.Column[float64](large.Database, "SELECT pg_database_size(current_database())::float8")[0]/1e6, "database-bytes/run")
		b.ReportMetric(timed(func() { hosts[1].box.Run("history", "--here") }).Seconds(), "search-of-all-s")
	})
}

// BenchmarkFleetLatency reports the slowest of 50 times from one host's reply until another shows the change.
func BenchmarkFleetLatency(b *testing.B) {
	f := newFleet(b)
	here, there := serveHost(f, "a"), serveHost(f, "b")
	c, mount := here.Client(), there.Mount()
	var worst [3]time.Duration
	until := func(i int, seen func() bool) {
		worst[i] = max(worst[i], timed(func() {
			for !seen() {
				time.Sleep(time.Millisecond)
			}
		}))
	}
	opens := func(path string) func() bool {
		return func() bool {
			_, below, _ := strings.Cut(path, "/fs/")
			_, err := os.ReadFile(mount + "/" + below)
			return err == nil
		}
	}
	for n := range 50 {
		until(0, opens(rig.Call(here, c, api.PutArtifact, artifact(n, page())).Path))
		until(1, opens(rig.JSON[api.Result](here, "run", "--", "seq", "9000").StdoutArtifact))
		issued := rig.Call(here, c, api.IssueCredential, api.Grant{})
		refused := func() bool { return there.Post(issued.Token, string(api.ListArtifacts), "{}").Status == 401 }
		if refused() {
			b.Fatal("a new token is refused")
		}
		rig.Call(here, c, api.RevokeCredential, api.Revocation{ID: issued.ID})
		until(2, refused)
	}
	b.ReportMetric(0, "ns/op")
	for i, unit := range []string{"artifact-ms", "log-ms", "revocation-ms"} {
		b.ReportMetric(worst[i].Seconds()*1000, unit)
	}
}

// processorSeconds is the time that some processes have had so far.
func processorSeconds(pids []int) (seconds float64) {
	for _, pid := range pids {
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
		for _, thread := range threads {
			var nanoseconds float64
			text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/schedstat", pid, thread.Name()))
			_, _ = fmt.Sscan(string(text), &nanoseconds)
			seconds += nanoseconds / 1e9
		}
	}
	return seconds
}

// BenchmarkFleetOf50 counts the most connections that any of 50 daemons has under load, and then measures them idle for a minute.
func BenchmarkFleetOf50(b *testing.B) {
	f := newFleet(b)
	var hosts []*rig.Box
	var clients []*client.Client
	var daemons []int
	for n := range 50 {
		box := serveHost(f, fmt.Sprint("host", n))
		hosts, clients, daemons = append(hosts, box), append(clients, box.Client()), append(daemons, box.Status().PID)
	}
	fill(b, hosts[0], api.DefaultProject, 0)
	mostOfOne := 0
	for _, some := range [][]*client.Client{clients, clients[:1]} {
		together(b, 3000, func(n int) error {
			c := some[n%len(some)]
			put, err := client.Call(b.Context(), c, api.PutArtifact, artifact(n, page()))
			if err == nil {
				_, err = client.Call(b.Context(), c, api.GetArtifact, api.Get{ID: put.ID})
			}
			return err
		})
		mostOfOne = max(mostOfOne, slices.Max(connectionsOf(b, f, daemons)))
	}

	const sessions = "pg_stat_activity WHERE application_name = 'spillway'"
	rig.Eventually(b, "the spare connections are closed", func() bool { return f.Database.Count(sessions) <= len(hosts)+5 })
	transactions := func() int {
		return servers.Column[int](f.Database, "SELECT xact_commit FROM pg_stat_database WHERE datname = current_database()")[0]
	}
	backends := servers.Column[int](f.Database, "SELECT pid FROM "+sessions)
	countBefore, serverBefore, daemonsBefore := transactions(), processorSeconds(backends), processorSeconds(daemons)
	const idle = time.Minute
	time.Sleep(idle)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(mostOfOne), "most-connections")
	b.ReportMetric(float64(f.Database.Count(sessions))/float64(len(hosts)), "idle-connections/host")
	b.ReportMetric(float64(transactions()-countBefore)/idle.Seconds(), "idle-transactions/s")
	b.ReportMetric(100*(processorSeconds(backends)-serverBefore)/idle.Seconds(), "idle-postgres-%core")
	b.ReportMetric(100*(processorSeconds(daemons)-daemonsBefore)/idle.Seconds()/float64(len(hosts)), "idle-daemon-%core")
}

// connectionsOf counts each daemon's sockets to the database, from the kernel's table.
func connectionsOf(b *testing.B, f *rig.Fleet, daemons []int) (counts []int) {
	table, err := exec.Command("ss", "--tcp", "--processes", "--no-header", "dst", f.Database.Server.Address).Output()
	rig.Check(b, err)
	for _, pid := range daemons {
		counts = append(counts, strings.Count(string(table), fmt.Sprintf("pid=%d,", pid)))
	}
	return counts
}

// BenchmarkFleetStartUp is BenchmarkStartUp in a fleet, where each run is also shipped.
func BenchmarkFleetStartUp(b *testing.B) { compareWithTrue(b, serveHost(newFleet(b), "a")) }
