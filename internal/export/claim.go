package export

import (
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

// claimFile is in a hidden folder, because a trigger with a suffix skips hidden folders but not hidden names.
const claimFile = "claim.tmp"

var claimName = regexp.MustCompile(`^` + stagingPrefix + idPattern + `/` + regexp.QuoteMeta(claimFile) + `$`)

// Owner is the transaction that wrote a claim. Its JSON is a stored format.
type Owner struct {
	Dataset     string `json:"dataset"`
	Transaction string `json:"transaction"`
	Message     string `json:"message"`
	// Started, in Unix milliseconds, tells the deliveries of a message apart.
	Started int64 `json:"started"`
}

// Claim is a hidden file that says who is exporting to a folder, and so whose the hidden files are.
//
// Each attempt writes its own claim and then lists the others, so of two attempts at least one sees the other.
// One shared file would need a conditional delete, to keep a late removal from taking the next owner's claim.
type Claim struct {
	// Folder ends in a slash.
	Folder string
	ID     ID
	Owner  Owner
}

// URI is the claim's file.
func (c Claim) URI() string { return c.Folder + stagingPrefix + string(c.ID) + "/" + claimFile }

// Overwrites reports whether the claim's export has the overwrite option.
func (c Claim) Overwrites() bool { return c.ID.overwrites() }

// Time is when the claim was made, by its owner's clock.
func (c Claim) Time() time.Time { return c.ID.stamp() }

// NewClaim names a claim, so that its owner can remove it even if Put ends without an answer.
// An export that is already committed gives the claim under which it was, to keep its place among the folder's exports.
func NewClaim(spec Spec, owner Owner, committedUnder ID) Claim {
	stamp := txn.Now()
	if committedUnder != "" {
		stamp = committedUnder.stamp()
	}
	return Claim{Folder: storage.Folder(spec.URI), ID: newID(stamp, spec.Options.Overwrite), Owner: owner}
}

// Put writes the claim.
func (c Claim) Put(ctx context.Context, store *storage.Store) error {
	upload := store.Create(ctx, c.URI())
	if err := json.MarshalWrite(upload, c.Owner); err != nil {
		upload.Abort()
		return err
	}
	return upload.Close()
}

// Verify fails, with a transient error, if another export has removed the claim.
func (c Claim) Verify(ctx context.Context, store *storage.Store) error {
	_, exists, err := store.Stat(ctx, c.URI(), "")
	if err == nil && !exists {
		return txn.Transient(txn.Overtaken, errors.New("another export has taken over "+c.Folder))
	}
	return err
}

// Claims reads a folder's claims. One whose content is not understood has an empty owner.
func Claims(ctx context.Context, store *storage.Store, folderURI string) ([]Claim, error) {
	folder := storage.Folder(folderURI)
	files, err := claimFiles(ctx, store, folder)
	if err != nil {
		return nil, err
	}
	var claims []Claim
	for _, file := range files {
		var content []byte
		err := store.Each(ctx, []storage.Object{file.Object}, func(_ int, opened *storage.File) (err error) {
			content, err = io.ReadAll(opened)
			return err
		})
		if txn.ReasonOf(err) == txn.SourceChanged {
			continue // released since it was listed
		} else if err != nil {
			return nil, err
		}
		claim := Claim{Folder: folder, ID: file.export}
		if json.Unmarshal(content, &claim.Owner) != nil {
			claim.Owner = Owner{}
		}
		claims = append(claims, claim)
	}
	return claims, nil
}

// Release removes claims on one folder, and the hidden files that were written under them.
// The caller must know that no ledger entry names those files, and that none will.
func Release(ctx context.Context, store *storage.Store, claims ...Claim) error {
	if len(claims) == 0 {
		return nil
	}
	hidden, err := stagedFiles(ctx, store, claims[0].Folder)
	if err != nil {
		return err
	}
	uris := urisOf(where(hidden, func(f file) bool {
		return slices.ContainsFunc(claims, func(c Claim) bool { return c.ID.suffix() == f.export.suffix() })
	}))
	// The claims go last, so that a crash leaves no file without an owner.
	for _, claim := range claims {
		uris = append(uris, claim.URI())
	}
	return store.Remove(ctx, uris)
}

func claimFiles(ctx context.Context, store *storage.Store, folder string) ([]file, error) {
	return scan(ctx, store, folder, stagingPrefix, claimName)
}
