package trigger

import (
	"hash/maphash"
	"maps"
	"sync"

	"github.com/depot/depot/dialect"
)

// knownUploads is the uploads that this process has seen handled, so that a listing of only those needs no query.
// It keeps a hash of each, and the number of the last listing that had it.
type knownUploads struct {
	mutex    sync.Mutex
	listings map[uint64]uint32
	listing  uint32
}

var knownSeed = maphash.MakeSeed()

func hashOf(upload dialect.Upload) uint64 {
	type identity struct {
		key, etag string
		modified  int64
	}
	return maphash.Comparable(knownSeed, identity{upload.Key, upload.ETag, upload.Modified.UnixMilli()})
}

// add does nothing before the first listing, since only listings ever remove.
func (k *knownUploads) add(upload dialect.Upload) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.listings != nil {
		k.listings[hashOf(upload)] = k.listing
	}
}

func (k *knownUploads) contains(upload dialect.Upload) bool {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	_, known := k.listings[hashOf(upload)]
	return known
}

// noteListed is contains, and also notes that the current listing has the upload.
func (k *knownUploads) noteListed(upload dialect.Upload) bool {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	hash := hashOf(upload)
	_, known := k.listings[hash]
	if known {
		k.listings[hash] = k.listing
	}
	return known
}

// beginListing gives a function to call if the listing gets to its end. That forgets the uploads that are gone.
func (k *knownUploads) beginListing() (ended func()) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.listing++
	if k.listings == nil {
		k.listings = map[uint64]uint32{}
	}
	return func() {
		k.mutex.Lock()
		defer k.mutex.Unlock()
		maps.DeleteFunc(k.listings, func(_ uint64, listing uint32) bool { return listing != k.listing })
	}
}
