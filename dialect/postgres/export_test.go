package postgres

import (
	"time"

	"github.com/depot/depot/internal/catalog"
)

// AlwaysCopy sends even one row the way that a large input goes.
func (e *Engine) AlwaysCopy() { e.inlineRows = 0 }

// WatchEvery makes a stalled connection show sooner.
func (e *Engine) WatchEvery(interval time.Duration) { e.watchEvery = interval }

// ExpectUpdates makes the next batch for the table update early.
func (e *Engine) ExpectUpdates(table catalog.TableName) { e.mostlyUpdated.Store(table, true) }

// ExpectsUpdates reports whether it will.
func (e *Engine) ExpectsUpdates(table catalog.TableName) bool { return e.expectsUpdates(table) }
