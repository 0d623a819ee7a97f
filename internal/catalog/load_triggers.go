package catalog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/yamldoc"
)

func (l loader) loadTriggers() error {
	named := map[string]bool{}
	for i, trigger := range l.config.Triggers {
		at := l.root.Key("triggers").Index(i)
		dataset, err := l.catalog.Dataset(trigger.Dataset)
		// A trigger that matches nothing would say nothing, so its likely mistakes are refused here.
		switch {
		case trigger.Name == "" || trigger.Bucket == "" || trigger.Dataset == "" || len(trigger.Actions) == 0:
			return at.Errorf("a trigger needs a name, a bucket, a dataset and actions")
		case named[trigger.Name]:
			return at.Key("name").Errorf("two triggers are named %q", trigger.Name)
		case strings.ContainsAny(trigger.Bucket, ":/"):
			return at.Key("bucket").Errorf("bucket is the bare name, with no s3:// and no folder: that goes in prefix")
		case strings.Contains(trigger.Prefix+trigger.Suffix, "*"):
			return at.Errorf("prefix and suffix are plain text, with no *")
		case strings.HasPrefix(trigger.Prefix, "/") || strings.HasPrefix(trigger.Prefix, "s3://"):
			return at.Key("prefix").Errorf("prefix is the start of a key, such as dogs/, with no s3:// or / before it")
		case err != nil:
			return at.Key("dataset").Errorf("%s", message(err))
		}
		for j, action := range trigger.Actions {
			if err := checkTriggered(action, dataset, at.Key("actions").Index(j)); err != nil {
				return err
			}
		}
		for _, other := range l.config.Triggers {
			if other.Name != trigger.Name && readsChangesOf(trigger, other) {
				return at.Key("prefix").Errorf("DMS trigger %s would also load the files of %s: set its prefix to one table's folder", trigger.Name, other.Name)
			}
		}
		if err := checkDurations(trigger, at); err != nil {
			return err
		}
		named[trigger.Name] = true
		trigger.Order = cmp.Or(trigger.Order, OrderTime)
		trigger.Reconcile = cmp.Or(trigger.Reconcile, &Duration{15 * time.Minute})
		l.catalog.Triggers = append(l.catalog.Triggers, trigger)
	}
	return nil
}

// IsDMSAction reports whether a trigger's action reads the trigger's own files, as a DMS task's.
func IsDMSAction(a txn.Action) bool {
	return a.Format == txn.DMS && a.LocationURI == "" && a.Source == "" && a.Data == nil
}

// ReadsDMS reports whether the trigger's own files are a DMS task's.
func (t Trigger) ReadsDMS() bool { return slices.ContainsFunc(t.Actions, IsDMSAction) }

func checkDurations(trigger Trigger, at yamldoc.Place) error {
	switch {
	case trigger.Reconcile != nil && trigger.Reconcile.Duration < 0:
		return at.Key("reconcile").Errorf("reconcile cannot be negative: 0s switches it off")
	case trigger.FilesExpireAfter.Duration != 0 && !trigger.ReadsDMS():
		return at.Key("filesExpireAfter").Errorf("filesExpireAfter is only for a DMS trigger, and %s has no action that reads its files with format: DMS", trigger.Name)
	}
	return checkPositive(trigger.FilesExpireAfter, at, "filesExpireAfter")
}

// readsChangesOf reports whether one DMS trigger's folder, which it reads at any depth, holds another's files.
// Files with no header could then fill the wrong table without an error.
func readsChangesOf(outer, inner Trigger) bool {
	readsAll := func(a txn.Action) bool { return IsDMSAction(a) && a.InputPattern == "" }
	folder := func(t Trigger) string { return strings.TrimSuffix(t.Bucket+"/"+t.Prefix, "/") + "/" }
	return slices.ContainsFunc(outer.Actions, readsAll) && slices.ContainsFunc(inner.Actions, readsAll) &&
		strings.HasPrefix(folder(inner), folder(outer)) &&
		(strings.HasSuffix(inner.Suffix, outer.Suffix) || strings.HasSuffix(outer.Suffix, inner.Suffix))
}

func checkTriggered(action txn.Action, dataset *Dataset, at yamldoc.Place) error {
	switch {
	case action.Operation == "":
		return at.Errorf("the action has no operation")
	case action.Format == txn.DMS && action.DeleteMissing:
		return at.Errorf("a DMS trigger reads only the new files, so deleteMissing would delete every other row")
	case action.Target == "":
		return nil
	}
	if _, err := dataset.Schema(action.Target); err != nil {
		return at.Key("target").Errorf("%s", message(err))
	}
	return nil
}
