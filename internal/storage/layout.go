package storage

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/depot/depot/internal/txn"
)

// Search says which files an action reads.
type Search struct {
	URI string
	// Layout is worked out from the files if it is empty.
	Layout txn.PathFormat
	// Suffix and Pattern narrow the files. Pattern sees the path below URI or, if that is a file, its name.
	Suffix    string
	Pattern   *regexp.Regexp
	DatasetID string
	// Schemas is every schema of the dataset, by qualified name.
	Schemas []string
	// Target is empty if the action names none. Then the files' folders choose among Writable.
	Target   string
	Writable []string
	// Filter, if set, narrows a folder's files further. The limit on their number is on those that it leaves.
	Filter Filter
}

// Set is the files for one schema, in name order.
type Set struct {
	Schema  string
	Objects []Object
}

// lister yields the files that a load would read under a folder.
type lister func(folder string) objects

func (s Search) folder() string { return Folder(s.URI) }

func (s Search) object() string { return strings.TrimSuffix(s.URI, "/") }

func (s Search) explicit(object Object) ([]Set, error) {
	if !s.keeps(path.Base(object.URI)) {
		return nil, nil
	}
	return s.forOneSchema(object.URI, []Object{object})
}

// Assign is Find for files that the caller has already chosen: the object at the URI, or some of those below it.
func (s Search) Assign(chosen []Object) ([]Set, error) {
	if len(chosen) == 1 && chosen[0].URI == s.URI {
		return s.explicit(chosen[0])
	}
	kept := slices.DeleteFunc(slices.Clone(chosen), func(object Object) bool { return !s.keeps(strings.TrimPrefix(object.URI, s.folder())) })
	if len(kept) == 0 {
		return nil, nil
	}
	return s.forOneSchema(s.folder(), kept)
}

func (s Search) inFolder(list lister) ([]Set, error) {
	switch s.Layout {
	case txn.PathSchema:
		return s.bySchema(list, s.folder())
	case txn.PathDatasetSchema:
		return s.bySchema(list, s.folder()+s.DatasetID+"/")
	case txn.PathDirect:
		return s.direct(list)
	case txn.PathExplicit, "": // Neither says how a folder is laid out.
	}
	found, err := s.hasSchemaFolders(list)
	switch {
	case err != nil:
		return nil, err
	case found:
		return s.bySchema(list, s.folder())
	default:
		return s.direct(list)
	}
}

// hasSchemaFolders lists each namespace and not each schema, since a dataset has few of those.
func (s Search) hasSchemaFolders(list lister) (bool, error) {
	owners := s.owners()
	asked := map[string]bool{}
	for _, schema := range s.Schemas {
		namespace, _, _ := strings.Cut(schema, ".")
		if asked[namespace] {
			continue
		}
		asked[namespace] = true
		found, err := first(where(list(s.folder()+namespace+"/"), func(object Object) bool {
			return owners.of(object.URI[len(s.folder()):]) != ""
		}), 1)
		if err != nil || len(found) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}

func (s Search) direct(list lister) ([]Set, error) {
	found, err := s.collect(list(s.folder()), txn.MaxFiles)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return s.forOneSchema(s.folder(), found)
}

func (s Search) bySchema(list lister, root string) ([]Set, error) {
	schemas := []string{s.Target}
	if s.Target == "" {
		schemas = slices.Sorted(slices.Values(s.Writable))
	}
	var sets []Set
	owners, room := s.owners(), txn.MaxFiles
	for _, schema := range schemas {
		// The folder of a.B holds that of a.B.C.
		own := where(list(root+schemaFolder(schema)), func(object Object) bool {
			return cmp.Or(owners.of(object.URI[len(root):]), schema) == schema
		})
		found, err := s.collect(own, room)
		if err != nil {
			return nil, err
		}
		room -= len(found)
		if len(found) > 0 {
			sets = append(sets, Set{schema, found})
		}
	}
	return sets, nil
}

func (s Search) collect(all objects, room int) ([]Object, error) {
	kept := where(all, func(object Object) bool { return s.keeps(object.URI[len(s.folder()):]) })
	if s.Filter != nil {
		kept = s.Filter.inPages(kept)
	}
	found, err := first(kept, room+1)
	if len(found) > room {
		return nil, txn.Errorf(txn.LimitExceeded,
			"There are more than %d files under %s: load it in parts, by sub-folder or with inputPattern", txn.MaxFiles, s.URI)
	}
	// S3's directory buckets list in no order.
	slices.SortFunc(found, func(a, b Object) int { return strings.Compare(a.URI, b.URI) })
	return found, err
}

func (s Search) keeps(path string) bool {
	return strings.HasSuffix(path, s.Suffix) && (s.Pattern == nil || s.Pattern.MatchString(path))
}

// forOneSchema gives files to the target or, failing that, to the schema whose folder uri lies under.
func (s Search) forOneSchema(uri string, found []Object) ([]Set, error) {
	if s.Target != "" {
		return []Set{{s.Target, found}}, nil
	}
	schema := s.schemaAbove(uri)
	if slices.Contains(s.Writable, schema) {
		return []Set{{schema, found}}, nil
	}
	if schema != "" {
		return nil, txn.Errorf(txn.InvalidRequest,
			"%s lies in the folder of %s, which this operation cannot write: set target, or use another operation", s.URI, schema)
	}
	if len(s.Writable) == 0 {
		return nil, txn.Errorf(txn.InvalidRequest, "The dataset has no schema that this operation can write %s to", s.URI)
	}
	place := s.folder()
	if !strings.HasSuffix(uri, "/") {
		place = uri[:strings.LastIndex(uri, "/")+1]
	}
	return nil, txn.Errorf(txn.InvalidRequest,
		`Cannot tell which schema %s is for: add a "target" to the action (%s), or put the files in that schema's folder, %s<namespace>/<Name>/`,
		s.URI, txn.Candidates(s.Writable), place)
}

// schemaAbove is the schema whose folder is the nearest above uri, if any is.
func (s Search) schemaAbove(uri string) string {
	if strings.HasPrefix(uri, s3Scheme) {
		_, uri = splitS3(uri) // a bucket is not a namespace
	}
	nearest, end := "", 0
	for _, schema := range s.Schemas {
		folder := "/" + schemaFolder(schema)
		at := strings.LastIndex("/"+uri, folder)
		if at >= 0 {
			if cmp.Or(cmp.Compare(at+len(folder), end), cmp.Compare(len(schema), len(nearest))) > 0 {
				nearest, end = schema, at+len(folder)
			}
		}
	}
	return nearest
}

func schemaFolder(schema string) string { return strings.ReplaceAll(schema, ".", "/") + "/" }

// owners holds the schemas by their folders.
type owners map[string]string

func (s Search) owners() owners {
	byFolder := owners{}
	for _, schema := range s.Schemas {
		byFolder[schemaFolder(schema)] = schema
	}
	return byFolder
}

// of is the schema with the longest folder that path starts with, if there is one.
func (o owners) of(path string) string {
	for end := strings.LastIndex(path, "/"); end >= 0; end = strings.LastIndex(path[:end], "/") {
		if schema, ok := o[path[:end+1]]; ok {
			return schema
		}
	}
	return ""
}
