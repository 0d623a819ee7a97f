// Package fault holds the tests that put real worker processes through crashes, outages and bad messages,
// and the soak. They reach a worker only as the world does: by signals, the network and the database.
package fault
