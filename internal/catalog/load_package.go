package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/yamldoc"
)

// source is a package as read from disk, with the place of each schema.
type source struct {
	specs  Package
	places map[string]yamldoc.Place
}

// readPackage reads one file, or every YAML file in and below a folder.
func readPackage(path string, at yamldoc.Place) (source, error) {
	all := source{Package{}, map[string]yamldoc.Place{}}
	root, err := filepath.EvalSymlinks(path)
	if err != nil {
		return all, at.Errorf("the package cannot be read: %v", err)
	}
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		// Kubernetes mounts a ConfigMap as links into a hidden folder, which must not be read twice.
		hidden := file != root && strings.HasPrefix(filepath.Base(file), ".")
		extension := strings.ToLower(filepath.Ext(file))
		switch {
		case err != nil:
			return at.Errorf("the package cannot be read: %v", err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden, entry.IsDir(), file != root && extension != ".yaml" && extension != ".yml":
			return nil
		}
		return all.add(file)
	})
	if err == nil && len(all.specs) == 0 {
		err = at.Errorf("the package %s has no schemas", path)
	}
	return all, err
}

func (s source) add(file string) error {
	var specs Package
	root, err := yamldoc.Read(file, &specs, nil)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		if first, twice := s.places[name]; twice {
			return root.Key(name).Errorf("%s is declared twice; %v", name, first.Errorf("it is here too"))
		}
		s.specs[name], s.places[name] = specs[name], root.Key(name)
	}
	return nil
}

// fingerprint is stored with each deployment, so it must not change between releases:
// a field added to the specs has to be left out of their JSON while it is unset.
func (s source) fingerprint(d *Dataset) (string, error) {
	meaning := struct {
		Schemas   Package
		Naming    Naming
		Secondary string
		Format    int
	}{Schemas: s.specs, Naming: d.Naming, Format: storedFormat}
	if d.Secondary != nil {
		meaning.Secondary = d.Secondary.Location.Name
	}
	text, err := json.Marshal(meaning, json.Deterministic(true))
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16]), err
}

// storedFormat is the version of Depot's own tables. It is part of every fingerprint, so that a deploy stops the workers of
// a release that would write without keeping those tables right. Format 1 kept no record of uploads.
const storedFormat = 2
