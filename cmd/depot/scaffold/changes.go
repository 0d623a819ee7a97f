package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// changeSet writes files, and can take all of that back.
type changeSet struct {
	// files and folders are those that were made, in order.
	files, folders []string
	// edited has each file's first text.
	edited map[string]string
}

func (c *changeSet) create(path, text string) error {
	if err := c.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) && len(c.files) == 0 {
		return fmt.Errorf("%s already exists, and init replaces nothing: add to that project with --add, or start another with --config FOLDER/depot.yaml", path)
	} else if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists, and init replaces nothing: move it, or name a new folder with --config FOLDER/depot.yaml", path)
	} else if err != nil {
		return err
	}
	c.files = append(c.files, path)
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func (c *changeSet) makeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return err
	}
	if err := c.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o755); err != nil {
		return err
	}
	c.folders = append(c.folders, path)
	return nil
}

func (c *changeSet) edit(path string, change func(string) (string, error)) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	before, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	after, err := change(string(before))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if c.edited == nil {
		c.edited = map[string]string{}
	}
	if _, again := c.edited[path]; !again {
		c.edited[path] = string(before)
	}
	return replace(path, after)
}

// replace goes by a rename, so that a full disk or a crash never leaves half of the user's file.
func replace(path, text string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".depot-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Chmod(info.Mode().Perm()), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// undo reports nothing, since the failure that calls for it is the one to report.
func (c *changeSet) undo() {
	for path, text := range c.edited {
		_ = replace(path, text)
	}
	for _, path := range slices.Backward(slices.Concat(c.folders, c.files)) {
		_ = os.Remove(path)
	}
}

// freePath numbers a name that is taken.
func freePath(folder, name, extension string) string {
	path := filepath.Join(folder, name+extension)
	for i := 2; ; i++ {
		if _, err := os.Lstat(path); err != nil {
			return path
		}
		path = filepath.Join(folder, name+"_"+strconv.Itoa(i)+extension)
	}
}
