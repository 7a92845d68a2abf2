package rig

import (
	"os"
	"slices"
	"testing"

	"spillway/integration/servers"
)

// Fleet is an empty database and an empty prefix in a bucket, on real servers.
type Fleet struct {
	T        testing.TB
	Database servers.Database
	S3       *servers.S3
}

// NewFleet uses the servers that the package's tests share.
func NewFleet(t testing.TB) *Fleet {
	t.Helper()
	return NewFleetOn(t, servers.SharedPostgres(t), servers.SharedS3(t))
}

// NewFleetOn is NewFleet for a test that has servers of its own.
func NewFleetOn(t testing.TB, postgres *servers.Postgres, s3 *servers.S3) *Fleet {
	t.Helper()
	return &Fleet{t, postgres.NewDatabase(t), s3}
}

// BucketURL is the fleet's SPILLWAY_BUCKET.
func (f *Fleet) BucketURL() string { return "s3://" + servers.Bucket + "/" + f.Database.Name }

// Objects returns the keys of the logs' objects in the bucket.
func (f *Fleet) Objects() []string { return f.S3.List(f.T, f.Database.Name+"/logs") }

// Env returns the variables with which a daemon joins.
func (f *Fleet) Env() []string { return f.envThrough(f.Database.Server.Address, f.S3.Address) }

func (f *Fleet) envThrough(database, bucket string) []string {
	return append(f.S3.Environment(bucket), "SPILLWAY_DATABASE="+f.Database.URLThrough(database), "SPILLWAY_BUCKET="+f.BucketURL())
}

// Box makes a box whose commands have the fleet's settings. It starts no daemon.
func (f *Fleet) Box(hostName string) *Box {
	f.T.Helper()
	b := New(f.T)
	b.Fleet, b.Env = f, slices.Concat(b.Env, f.Env(), []string{"SPILLWAY_HOST_NAME=" + hostName})
	return b
}

// Host is a box in a fleet, with a network of its own that a test can break.
type Host struct {
	*Box
	ToDatabase, ToBucket *servers.Proxy
}

// Host starts a daemon.
func (f *Fleet) Host(name string, args ...string) Host {
	f.T.Helper()
	h := f.StoppedHost(name)
	h.Serve(args...)
	return h
}

// StoppedHost has no daemon yet.
func (f *Fleet) StoppedHost(name string) Host {
	f.T.Helper()
	h := Host{ToDatabase: servers.NewProxy(f.T, f.Database.Server.Address), ToBucket: servers.NewProxy(f.T, f.S3.Address)}
	h.Box = f.Box(name)
	h.Env = append(h.Env, f.envThrough(h.ToDatabase.Address, h.ToBucket.Address)...)
	f.T.Cleanup(func() { // before the box's daemon is stopped, which would wait for a stalled server
		h.ToDatabase.Mend()
		h.ToBucket.Mend()
	})
	return h
}

// Destroy kills a box's daemon, and removes its data directory.
func (b *Box) Destroy() {
	b.T.Helper()
	b.Crash()
	b.Must("stop") // which clears the dead mount
	Check(b.T, os.RemoveAll(string(b.Data)))
}

// OnBothEngines runs a test with a box that is on its own, and with one that is in a fleet. Neither has a daemon yet.
func OnBothEngines(t *testing.T, test func(*testing.T, *Box)) {
	t.Run("badger", func(t *testing.T) { test(t, New(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, NewFleet(t).Box("a")) })
}
