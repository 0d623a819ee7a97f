package check

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/google/uuid"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
)

func (c *Checker) folders(of func(*catalog.Location) []string) []string {
	var folders []string
	for _, location := range c.Catalog.Locations {
		folders = append(folders, of(location)...)
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// read lists the folder, and reads the start of its first file that is not archived, if it has any.
func (c *Checker) read(ctx context.Context, folder string) error {
	// An archive may hold millions of files.
	const mostListed, mostRead = 10_000, 20
	var listed, read int
	for object, err := range c.Store.List(ctx, folder, "") {
		if err != nil || listed == mostListed || read == mostRead {
			return err
		}
		listed++
		if object.Archived {
			continue
		}
		read++
		err := c.Store.Each(ctx, []storage.Object{object}, func(_ int, file *storage.File) error {
			_, err := io.ReadFull(file, make([]byte, 1))
			return err
		})
		// A listing does not show Intelligent-Tiering's archive tiers.
		if !storage.IsArchived(err) {
			return err
		}
	}
	return nil
}

// write does what an export does, with a hidden file that no load or trigger reads.
func (c *Checker) write(ctx context.Context, folder string) error {
	uri := storage.Folder(folder) + "_depot-check-" + uuid.NewString()
	upload := c.Store.Create(ctx, uri)
	_, _ = io.WriteString(upload, "Written by depot check. It is safe to delete.\n") // Close has the error
	if err := upload.Close(); err != nil {
		return err
	}
	return errors.Join(c.read(ctx, folder), c.Store.Remove(context.WithoutCancel(ctx), []string{uri}))
}
