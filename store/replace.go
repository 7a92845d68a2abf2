package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Move puts the closed store in the folder from in the place of any in the folder to, whose keys it destroys.
// After a crash at any point, a second call finishes the work: what is still in from is what is left to do.
func Move(from, to string) error {
	// The format file goes first, because a folder with a store's other files and not that one is taken for a stranger's.
	for _, name := range []string{formatFile, keyFile, databaseDir, ballastFile} {
		source, target := filepath.Join(from, name), filepath.Join(to, name)
		_, err := os.Lstat(source)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
		case name == keyFile:
			err = DestroyKeys(to)
		case name == databaseDir:
			err = os.RemoveAll(target)
		}
		if err != nil {
			return err
		}
		if err := os.Rename(source, target); err != nil {
			return err
		}
		if err := errors.Join(syncPath(to), syncPath(from)); err != nil {
			return err
		}
	}
	return nil
}

// DestroyKeys overwrites the key file in dir, if there is one. Removing it would only free its blocks, and leave the keys in them.
func DestroyKeys(dir string) error {
	file, err := os.OpenFile(filepath.Join(dir, keyFile), os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if _, err := file.Write(make([]byte, info.Size())); err != nil {
		return err
	}
	return file.Sync()
}
