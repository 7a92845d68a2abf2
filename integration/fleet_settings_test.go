package integration

import (
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
	"spillway/integration/servers"
)

var fleetSecrets = []string{servers.Password, servers.AccessKey, servers.SecretKey}

func TestFleetWrongSettingGetsOneLine(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	b, url := f.Box("a"), f.Database.URL()
	database := func(old, replacement string) string {
		return "SPILLWAY_DATABASE=" + strings.Replace(url, old, replacement, 1)
	}
	other, _, err := servers.SelfSigned()
	rig.Check(t, err)
	rig.Check(t, os.WriteFile(b.Path("other.pem"), []byte(other), 0o600))
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	for _, c := range [][2]string{
		{database(servers.Password, servers.Password+"x"), "authentication failed"},
		{database(servers.Password, "12/"+servers.Password), "URL is malformed"},
		{database("sslmode=disable", "sslmode=verify-full&sslrootcert="+b.Path("other.pem")), "its certificate is not accepted"},
		{database("sslmode=disable", "sslmode=verify-ca&sslrootcert="+b.Path("other.pem")), "its certificate is not accepted"},
		{database("sslmode=disable", "sslmode=verify-full&sslrootcert=/no/such.pem"), "/no/such.pem: no such file"},
		{database("postgres://", "postgresql+psycopg://"), "URL is malformed"},
		{database("sslmode=", "sslmod="), "sslmod"},
		{database(f.Database.Name, "nowhere"), `database "nowhere" does not exist`},
		{"SPILLWAY_DATABASE=", "a bucket needs a database"},
		{"SPILLWAY_DATABASE_FILE=/no/such", "give one"},
		{"SPILLWAY_BUCKET=s3://nowhere", "there is no such bucket"},
		{"SPILLWAY_BUCKET=" + servers.Bucket, "must be given as s3://BUCKET"},
		{"AWS_SECRET_ACCESS_KEY=" + servers.SecretKey + "x", "the secret access key is wrong"},
		{"AWS_ACCESS_KEY_ID=" + servers.AccessKey + "x", "does not know the access key"},
		{"AWS_ACCESS_KEY_ID=", "there are no credentials"},
		{"AWS_ENDPOINT_URL=https://" + f.S3.Address, "does not speak HTTPS"},
		{"AWS_ENDPOINT_URL=" + untrusted.URL, "its certificate is not accepted"},
	} {
		if servers.ThroughPgBouncer() && strings.Contains(c[1], `"nowhere"`) {
			continue // it takes the client, and keeps trying the server itself
		}
		out := b.With(c[0]).Run("serve")
		equal(t, c[0]+": the status and the lines of "+out.Stderr, [2]int{out.Status, strings.Count(out.Stderr, "\n")}, [2]int{1, 1})
		holds(t, out.Stderr, c[1])
		lacks(t, out.Stderr, fleetSecrets...)
	}

	b.With(database("sslmode=disable", "sslmode=verify-full&sslrootcert="+f.Database.Server.CertificateFile())).Must("artifact", "list")
	b.Must("stop")
	holds(t, b.With("SPILLWAY_DATABASE=", "SPILLWAY_BUCKET=").Run("artifact", "list").Stderr, "belongs to a fleet")
	holds(t, b.With("SPILLWAY_BUCKET="+f.BucketURL()+"2").Run("artifact", "list").Stderr, "this fleet keeps its logs in")
	second := rig.NewFleet(t)
	holds(t, b.With(second.Env()...).Run("serve").Stderr, "it holds no fleet")
	second.Host("other")
	holds(t, b.With(second.Env()...).Run("serve").Stderr, "another fleet's")
	f.Database.Exec("UPDATE spillway.fleet SET version = 7")
	holds(t, b.Run("serve").Stderr, "its schema is version 7", "upgrade spillway")
}

func TestFleetRefusesACallerWhoMeansAnother(t *testing.T) {
	t.Parallel()
	f, other := rig.NewFleet(t), rig.NewFleet(t)
	a := f.Box("a").With("SPILLWAY_BUCKET=")
	a.Serve()
	for setting, cause := range map[string]string{
		"SPILLWAY_DATABASE=" + other.Database.URL():                             other.Database.Name + ", but the daemon",
		"SPILLWAY_DATABASE=" + strings.Replace(f.Database.URL(), "@", "@@/", 1): "URL is malformed",
		"SPILLWAY_BUCKET=" + f.BucketURL():                                      "a bucket is set, but the daemon",
	} {
		b := a.With(setting)
		put := b.Shell("echo 7 | spillway artifact put --kind state --name step")
		for _, said := range []string{put.Stderr, b.Run("sync").Stderr, b.Run("status").Stderr, b.Run("doctor").Stdout} {
			holds(t, said, cause)
			lacks(t, said, fleetSecrets...)
		}
		equal(t, "a wrapped command", b.Must("run", "--", "echo", "7"), "7\n")
	}
	equal(t, "artifacts", f.Database.Count("spillway.artifacts"), 0)

	a.With("SPILLWAY_DATABASE=").Must("artifact", "list")
	a.With("SPILLWAY_DATABASE="+f.Database.URL()+"&connect_timeout=9").Must("artifact", "list")
	a.With("SPILLWAY_DATABASE=", "SPILLWAY_DATABASE_FILE="+a.Path("hidden-by-a-sandbox")).Must("artifact", "list")
}

func TestFleetNamesAKeyThatCannotWrite(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	failsToShip := func(reader *rig.Box) {
		spillSequence(t, reader)
		rig.Eventually(t, "the upload has failed", func() bool { return strings.Contains(reader.Status().Fleet.ShippingError, "denied") })
		holds(t, reader.Must("metrics")+reader.Run("doctor").Stdout, "spillway_bucket_up 0", "FAIL  bucket", "access is denied")
	}
	database := servers.NewProxy(t, f.Database.Server.Address)
	database.Down() // or its start would be refused, since the fleet has no bucket yet
	first := f.Box("first").With("AWS_ACCESS_KEY_ID="+servers.ReadOnlyKey, "SPILLWAY_DATABASE="+f.Database.URLThrough(database.Address))
	first.Serve()
	database.Mend()
	failsToShip(first)

	spillSequence(t, f.Host("a").Box)
	rig.Eventually(t, "the fleet has a bucket", func() bool { return f.Database.Count("spillway.logs") == 1 })
	later := f.Box("later").With("AWS_ACCESS_KEY_ID=" + servers.ReadOnlyKey)
	failsToShip(later)
	equal(t, "what a guest is told of it", rig.JSON[api.Status](asGuest(later), "status").Fleet.ShippingError, "")
}

func TestFleetsTokenCannotBecomeTheOwnersInAnOutage(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	token, database := rig.JSON[api.Issued](f.Host("a").Box, "credential issue").Token, servers.NewProxy(t, f.Database.Server.Address)
	database.Down()
	b := f.Box("b").With("SPILLWAY_DATABASE="+f.Database.URLThrough(database.Address), "SPILLWAY_TOKEN="+token)
	holds(t, b.Shell("timeout 30 spillway serve").Stderr, "cannot be the owner's")
}

func TestFleetAuditsALogUnderItsCredential(t *testing.T) {
	t.Parallel()
	rig.OnBothEngines(t, func(t *testing.T, b *rig.Box) {
		issued := rig.JSON[api.Issued](b, "credential issue")
		spillSequence(t, b.With("SPILLWAY_TOKEN="+issued.Token))
		b.Must("sync")
		entries := rig.JSON[api.AuditPage](b, "audit").Entries
		last := entries[len(entries)-1]
		equal(t, "the last entry", [2]string{last.Operation, last.Principal}, [2]string{"log.save", issued.ID})
	})
}

func TestFleetCredentialsReachNoCommand(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	for name, start := range map[string]func(*rig.Box){
		"on demand": func(b *rig.Box) { b.With(f.Env()...).With("PGPASSWORD=" + servers.Password).Must("start") },
		"by flag": func(b *rig.Box) {
			b.With(f.S3.Environment(f.S3.Address)...).Serve("--database", f.Database.URL(), "--bucket="+f.BucketURL())
		},
		"from files": func(b *rig.Box) {
			rig.Check(t, os.WriteFile(b.Path("url"), []byte("\ufeff'"+f.Database.URL()+"&keepalives=1'\r\n"), 0o600))
			rig.Check(t, os.WriteFile(b.Path("aws"), fmt.Appendf(nil, "[default]\naws_access_key_id = %s\naws_secret_access_key = %s\n", servers.AccessKey, servers.SecretKey), 0o600))
			b.With("AWS_ENDPOINT_URL=http://"+f.S3.Address, "AWS_SHARED_CREDENTIALS_FILE="+b.Path("aws")).Serve("--database-file", b.Path("url"), "--bucket", f.BucketURL())
		},
	} {
		b := rig.New(t)
		start(b)
		spillSequence(t, b)
		b.Must("sync")
		posted := rig.Call(b, b.Client(), api.Exec, api.Command{Command: "env", Redact: new(false)}).Stdout
		wrapped := b.With("SPILLWAY_DATABASE="+f.Database.URL()).Must("run", "--no-redact", "--", "env")
		holds(t, name+posted+wrapped, "HOME=")
		lacks(t, posted, "AWS_", "SPILLWAY_DATABASE")
		lacks(t, name+posted+wrapped+fmt.Sprint(b.Processes())+b.Must("status", "--json")+b.Must("doctor")+b.Must("metrics")+b.With(f.Env()...).Must("serve", "--help"), fleetSecrets...)
		equal(t, name+": files that hold one", b.Shell("grep -rlF -e "+strings.Join(fleetSecrets, " -e ")+" ~ ../serve.log").Stdout, "")
	}
}

func TestOneHostHasNoFleet(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	pointer := spillSequence(t, b)
	holds(t, b.Must("sync")+b.Run("host", "list").Stderr, "nothing to ship", "in no fleet")
	guest := spillSequence(t, b.With("SPILLWAY_TOKEN="+strings.TrimSpace(b.Must("credential", "issue"))))
	equal(t, "a guest's id", len(guest), len(pointer))
	lacks(t, b.Must("status")+b.Must("history")+b.Must("log", "list", "--json")+b.Must("stats")+b.Must("metrics")+b.Must("doctor"), "HOST", `"host"`, "database", "unshipped")
	name, err := os.Hostname()
	rig.Check(t, err)
	equal(t, "its id, and its runs by its own name", [2]int{len(pointer) - strings.LastIndex(pointer, "_"), len(hostsAndCommands(b, "--host", name))}, [2]int{len("_12345678.txt"), 2})
}
