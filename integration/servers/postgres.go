package servers

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Password is that of the role "spillway", which owns each test's database and is no superuser. Tests look for it where it must not be.
const Password = "db-sesame-7f3a91"

// ThroughPgBouncer reports whether every PostgreSQL has a PgBouncer in transaction mode in front of it.
func ThroughPgBouncer() bool { return os.Getenv("SPILLWAY_TEST_PGBOUNCER") != "" }

// Postgres is a running server.
type Postgres struct {
	dir     folder
	pgCtl   string
	port    int
	bouncer *exec.Cmd
	// Address is where daemons connect: the server, or its PgBouncer.
	Address string
}

// SharedPostgres does not sync its writes, and no test may stop it.
func SharedPostgres(t testing.TB) *Postgres {
	t.Helper()
	return shared.postgres.get(t, func() (*Postgres, error) { return startPostgres("fsync = off") })
}

// NewPostgres starts a server for one test, with PostgreSQL's usual durability.
func NewPostgres(t testing.TB) *Postgres {
	t.Helper()
	skipIfShort(t)
	p, err := startPostgres("")
	must(t, err)
	t.Cleanup(p.remove)
	return p
}

func startPostgres(settings string) (p *Postgres, err error) {
	p = &Postgres{port: freePort()}
	p.Address = loopback(p.port)
	if p.pgCtl, err = find("pg_ctl", "Debian's postgresql", "/usr/lib/postgresql/*/bin"); err != nil {
		return nil, err
	}
	if p.dir, err = newFolder(); err != nil {
		return nil, err
	}
	if err = p.create(settings); err == nil && ThroughPgBouncer() {
		err = p.startBouncer()
	}
	if err != nil {
		p.remove()
	}
	return p, err
}

func (p *Postgres) create(settings string) error {
	initdb := p.dir.command(filepath.Join(filepath.Dir(p.pgCtl), "initdb"), "--pgdata=data", "--username=postgres", "--encoding=UTF8", "--locale=C",
		"--auth-local=trust", "--auth-host=scram-sha-256", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	certificate, key, err := SelfSigned()
	settings += fmt.Sprintf("\nport = %d\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = '%s'\nmax_connections = 250\nssl = on\n", p.port, p.dir)
	err = errors.Join(err, p.dir.write("data/server.crt", certificate), p.dir.write("data/server.key", key), p.dir.write("data/postgresql.auto.conf", settings))
	if err != nil {
		return err
	}
	if err := p.control("start"); err != nil {
		return err
	}
	return p.admin("CREATE ROLE spillway LOGIN PASSWORD '" + Password + "'")
}

func (p *Postgres) control(args ...string) error {
	cmd := p.dir.command(p.pgCtl, append([]string{"--pgdata=data", "--log=postgres.log", "--wait", "--timeout=120"}, args...)...)
	if output, err := cmd.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(p.dir.path("postgres.log"))
		return fmt.Errorf("pg_ctl %v: %w\n%s%s", args, err, output, log[max(0, len(log)-3000):])
	}
	return nil
}

func (p *Postgres) startBouncer() error {
	program, err := find("pgbouncer", "Debian's pgbouncer", "/usr/sbin")
	if err != nil {
		return err
	}
	port := freePort()
	err = errors.Join(p.dir.write("users", `"spillway" "`+Password+`"`), p.dir.write("pgbouncer.ini", fmt.Sprintf(`[databases]
* = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
pool_mode = transaction
default_pool_size = 5
max_client_conn = 1000
server_idle_timeout = 5
server_login_retry = 1
server_round_robin = 1
auth_type = scram-sha-256
auth_file = users
client_tls_sslmode = allow
client_tls_cert_file = data/server.crt
client_tls_key_file = data/server.key
`, p.port, port)))
	if err != nil {
		return err
	}
	p.bouncer, p.Address = p.dir.command(program, "pgbouncer.ini"), loopback(port)
	return p.dir.spawn(p.bouncer, func() error {
		conn, err := net.Dial("tcp", p.Address)
		if err == nil {
			conn.Close()
		}
		return err
	})
}

// Crash ends the server as a power cut would, except that its files keep what was written.
func (p *Postgres) Crash(t testing.TB) { must(t, p.control("stop", "--mode=immediate")) }

// Start follows Crash.
func (p *Postgres) Start(t testing.TB) { must(t, p.control("start")) }

// CertificateFile holds the server's self-signed certificate, which is for 127.0.0.1.
func (p *Postgres) CertificateFile() string { return p.dir.path("data/server.crt") }

func (p *Postgres) remove() {
	kill(p.bouncer)
	_ = p.control("stop", "--mode=immediate") // it may not be running
	_ = os.RemoveAll(string(p.dir))
}

// connect is as the superuser, and past any PgBouncer.
func (p *Postgres) connect(database string) (*pgx.Conn, error) {
	return pgx.Connect(context.Background(), fmt.Sprintf("host=%s port=%d user=postgres dbname=%s passfile=/dev/null", p.dir, p.port, database))
}

func (p *Postgres) admin(sql string) error {
	conn, err := p.connect("postgres")
	if err != nil {
		return err
	}
	defer conn.Close(context.Background())
	_, err = conn.Exec(context.Background(), sql)
	return err
}

// Database is an empty one of a test's own.
type Database struct {
	Server *Postgres
	Name   string
	t      testing.TB
}

// NewDatabase makes one.
func (p *Postgres) NewDatabase(t testing.TB) Database {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text()[:10])
	must(t, p.admin("CREATE DATABASE "+name+" OWNER spillway"))
	return Database{p, name, t}
}

// URL leads to the database.
func (d Database) URL() string { return d.URLThrough(d.Server.Address) }

// URLThrough leads to it by way of a proxy.
func (d Database) URLThrough(address string) string {
	return fmt.Sprintf("postgres://spillway:%s@%s/%s?sslmode=disable", Password, address, d.Name)
}

// Exec runs statements as the superuser.
func (d Database) Exec(sql string, args ...any) {
	d.t.Helper()
	conn, err := d.Server.connect(d.Name)
	must(d.t, err)
	defer conn.Close(context.Background())
	_, err = conn.Exec(context.Background(), sql, args...)
	must(d.t, err)
}

// Begin leaves a transaction open after one statement, as another host might.
func (d Database) Begin(sql string) (commit func(), err error) {
	conn, err := d.Server.connect(d.Name)
	must(d.t, err)
	d.t.Cleanup(func() { conn.Close(context.Background()) })
	_, err = conn.Exec(context.Background(), `BEGIN; `+sql)
	return func() {
		_, err := conn.Exec(context.Background(), `COMMIT`)
		must(d.t, err)
	}, err
}

// AwaitBlocked returns once that many transactions wait for a lock.
func (d Database) AwaitBlocked(count int) {
	d.t.Helper()
	for deadline := time.Now().Add(time.Minute); d.Count("pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'") < count; {
		if time.Now().After(deadline) {
			d.t.Fatal("too few transactions have waited")
		}
	}
}

// Column returns the one column of a query's rows.
func Column[T any](d Database, sql string, args ...any) []T {
	d.t.Helper()
	conn, err := d.Server.connect(d.Name)
	must(d.t, err)
	defer conn.Close(context.Background())
	rows, _ := conn.Query(context.Background(), sql, args...) // its error is also that of the rows
	values, err := pgx.CollectRows(rows, pgx.RowTo[T])
	must(d.t, err)
	return values
}

// Count returns the number of rows of a table, or of whatever else may follow FROM.
func (d Database) Count(from string) int {
	d.t.Helper()
	return Column[int](d, "SELECT count(*) FROM "+from)[0]
}

// SetClock makes the fleet's clock an expression, in nanoseconds. In it, real_clock stands for the real time.
func (d Database) SetClock(expression string) {
	d.t.Helper()
	d.Exec(`CREATE OR REPLACE FUNCTION spillway.clock() RETURNS bigint LANGUAGE plpgsql STABLE AS
		'DECLARE real_clock bigint := (extract(epoch FROM statement_timestamp()) * 1000000)::bigint * 1000; BEGIN RETURN ` + expression + `; END'`)
}

// SelfSigned returns a certificate for 127.0.0.1 and its key, as PEM.
func SelfSigned() (certificate, key string, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", "", err
	}
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "spillway test"
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	if err != nil {
		return "", "", err
	}
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})), err
}
