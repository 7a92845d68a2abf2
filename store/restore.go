package store

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"time"
)

// Restored describes a backup that has become a store.
type Restored struct {
	Counts
	// Taken is when the backup was made. For format 1 it is the time of the newest audit entry.
	Taken time.Time

	format int
	// newestAudit is the key of the backup's newest audit entry. A store that has it is the one that was backed up, at a later time.
	// It must have lastBeforeBackup too, since a fleet's newest entry may have come from a host whose clock is ahead.
	newestAudit, lastBeforeBackup []byte
	// gapKey is the key of the gap that Restore gave the store.
	gapKey []byte
}

// Restore builds a store in the empty folder dir from a backup, and hands each
// log's bytes to saveLog. After an error the caller must discard dir.
func Restore(dir string, backup io.Reader, saveLog func(*Record, io.Reader) error) (restored Restored, err error) {
	in := &backupReader{tar: tar.NewReader(source{backup}), sum: sha256.New()}
	var version int
	if err := in.next(); err != nil && !errors.Is(err, ErrInvalid) {
		return restored, err
	} else if err != nil || in.name != memberFormat || in.json(&version) != nil {
		return restored, Refuse(ErrInvalid, "this is not a Spillway backup, or its start is damaged")
	}
	if version < 1 || version > Format {
		return restored, Refuse(ErrInvalid, "the backup is in format %d, and this spillway reads up to format %d: upgrade spillway", version, Format)
	}
	if err := checkFormat(dir); err != nil {
		return restored, err
	}
	r := &restorer{in: in, disk: &disk{dir: dir}, saveLog: saveLog, restored: Restored{format: version}, format1Runs: map[string]bool{}}
	if r.db, err = openDatabase(filepath.Join(dir, databaseDir), slog.New(slog.DiscardHandler)); err != nil {
		return restored, err
	}
	defer func() { err = errors.Join(err, r.db.Close()) }()
	if r.keys, err = openKeyring(filepath.Join(dir, keyFile)); err != nil {
		return restored, err
	}
	defer r.keys.file.Close()
	if err := r.run(); err != nil {
		return restored, err
	}
	if r.restored.Taken.IsZero() {
		r.restored.Taken = r.lastAudited
	}
	r.restored.Runs += len(r.format1Runs)
	gap := newGap(r.restored.Taken)
	r.restored.gapKey = gap.key
	return r.restored, r.db.apply([]edit{gap})
}

type restorer struct {
	in      *backupReader
	db      *database
	keys    *keyring
	disk    *disk
	saveLog func(*Record, io.Reader) error

	restored Restored
	// These are the times of the two audit entries that restored names.
	lastAudited, lastBeforeBackup time.Time
	// format1Runs holds the project and id of each run that the migration will make for the logs.
	format1Runs map[string]bool

	edits []edit
	held  int64 // bytes of content in edits
}

func (r *restorer) run() error {
	for {
		want := hex.EncodeToString(r.in.sum.Sum(nil))
		err := r.in.next()
		if err != nil {
			return err
		}
		switch r.in.name {
		case memberDate:
			err = r.in.json(&r.restored.Taken)
		case memberRows:
			err = r.rows()
		case memberItem:
			err = r.item()
		case memberChecksum:
			var got string
			if r.in.json(&got) != nil || got != want {
				return badBackup("its checksum does not match")
			}
			if err := r.in.end(); err != nil {
				return err
			}
			return r.flush()
		default:
			err = badBackup("it holds an unknown part")
		}
		if err == nil && (len(r.edits) >= editsPerTxn || r.held >= valueLogBytes/8) {
			err = r.flush()
		}
		if err != nil {
			return err
		}
	}
}

func (r *restorer) flush() error {
	edits := r.edits
	r.edits, r.held = nil, 0
	return applyAboveFloor(r.db, r.disk, edits)
}

func (r *restorer) rows() error {
	var rows []backupRow
	if err := r.in.json(&rows); err != nil {
		return err
	}
	for _, row := range rows {
		if len(row.Key) < 2 || !slices.Contains(rowSpaces, row.Key[0]) {
			return badBackup("it holds an unknown row")
		}
		e := edit{row.Key, row.Value, row.Expires}
		if entry := (AuditEntry{}); e.key[0] == auditSpace && e.decode(&entry) {
			r.noteAudit(entry.Occurred, e.key)
		}
		r.edits = append(r.edits, e)
	}
	return nil
}

func (r *restorer) noteAudit(occurred time.Time, key []byte) {
	if occurred.After(r.lastAudited) {
		r.lastAudited, r.restored.newestAudit = occurred, key
	}
	if occurred.After(r.lastBeforeBackup) && !occurred.After(r.restored.Taken) {
		r.lastBeforeBackup, r.restored.lastBeforeBackup = occurred, key
	}
}

func (r *restorer) item() (err error) {
	var item backupItem
	if err := r.in.json(&item); err != nil {
		return err
	}
	if err := r.in.next(); err != nil {
		return err
	}
	record := item.Record
	if record == nil || record.Labels == nil || CheckProjectName(item.Project) != nil || r.in.name != memberContent || r.in.size != record.Bytes ||
		(record.Log != nil) != (record.Kind == KindLog) || (record.Run != nil) != (record.Kind == KindRun) ||
		record.Log == nil && record.Bytes > MaxContent {
		return badBackup("a record does not match its content")
	}
	record.Project, record.ID = item.Project, item.ID
	if record.key, err = r.keys.take(); err != nil {
		return err
	}
	switch {
	case record.Run != nil:
		record.Run.TempDir, record.Run.Shipping = "", Shipping{}
	case record.Log != nil:
		record.Log.TempDir, record.Log.SpillDir, record.Log.Shipping = "", "", Shipping{}
		if record.Log.Run == "" {
			r.format1Runs[record.Project+"/"+format1RunID(record)] = true
		}
		err = r.saveLog(record, r.in)
	default:
		var content []byte
		content, err = io.ReadAll(r.in)
		r.edits = append(r.edits, edit{key: dbKey(contentSpace, record.ref()), value: record.sealContent(content)})
		r.held += record.Bytes
	}
	r.edits = append(r.edits, edit{key: dbKey(recordSpace, record.ref()), value: record.sealed()})
	r.restored.add(record.ref())
	return err
}

// backupReader reads one member at a time, and sums what it reads.
type backupReader struct {
	tar  *tar.Reader
	sum  hash.Hash
	name string
	size int64
}

func (r *backupReader) next() error {
	header, err := r.tar.Next()
	if err != nil {
		return unreadable(err)
	}
	r.name, r.size = header.Name, header.Size
	fmt.Fprintln(r.sum, r.name, r.size)
	return nil
}

func (r *backupReader) end() error {
	if _, err := r.tar.Next(); !errors.Is(err, io.EOF) {
		return badBackup("it does not end after its checksum")
	}
	return nil
}

func (r *backupReader) Read(p []byte) (int, error) {
	n, err := r.tar.Read(p)
	r.sum.Write(p[:n])
	if err != nil && !errors.Is(err, io.EOF) {
		return n, unreadable(err)
	}
	return n, err
}

func (r *backupReader) json(v any) error {
	const maxMember = 64 << 20
	if r.size > maxMember {
		return badBackup("a part is too large")
	}
	text, err := io.ReadAll(r)
	if err == nil && json.Unmarshal(text, v) != nil {
		return badBackup("a part cannot be parsed")
	}
	return err
}

var errCannotRead = errors.New("cannot read the backup")

// source marks the errors of the file or pipe that holds a backup, which say nothing against the backup itself.
type source struct{ io.Reader }

func (s source) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: %w", errCannotRead, err)
	}
	return n, err
}

func unreadable(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return Refuse(ErrInvalid, "the backup is cut off")
	}
	if errors.Is(err, errCannotRead) {
		return err
	}
	return badBackup(err.Error())
}

func badBackup(why string) error { return Refuse(ErrInvalid, "the backup is damaged: %s", why) }
