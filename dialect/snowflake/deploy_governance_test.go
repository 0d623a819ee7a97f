package snowflake_test

import (
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/snowflaketest"
)

// The emulator takes policies and tags that nobody has made, which an account would not.

func TestDeployDoesNotRemovePoliciesOrTags(t *testing.T) {
	const view = `pet.Names: {type: view, using: {d: pet.Dog}, sql: "SELECT name FROM @{d}", properties: {name: string}}`
	for _, protection := range []string{
		"ALTER TABLE PET.DOG ALTER COLUMN AGE SET MASKING POLICY HIDE",
		"ALTER TABLE PET_HISTORY.DOG ALTER COLUMN AGE SET PROJECTION POLICY HIDE",
		"ALTER TABLE PET.DOG ALTER COLUMN AGE SET TAG PII = 'age'",
		"ALTER TABLE PET.DOG SET TAG PII = 'all'",
		"ALTER TABLE PET.DOG ADD ROW ACCESS POLICY MINE ON (NAME)",
		"ALTER VIEW PET.NAMES ADD ROW ACCESS POLICY MINE ON (NAME)",
	} {
		old := deployed(t, snowflaketest.Emulator(t).Executor(), dogs+view)
		old.sql(protection)
		if err := old.with(widerDogs + view).tryDeploy(t.Context()); err == nil || !strings.Contains(err.Error(), "policy") {
			t.Errorf("after %s, the deploy gave %v", protection, err)
			continue
		}
		old.counts(agedDog, txn.Counts{Inserted: 1})
		old.wantRows("SELECT AGE FROM PET.DOG", "3")
	}
}

func TestWideningKeepsTheCommentAndIgnoresOtherColumns(t *testing.T) {
	old := deployed(t, snowflaketest.Emulator(t).Executor(), dogs)
	old.sql("ALTER TABLE PET.DOG ALTER COLUMN AGE COMMENT 'the dog''s years'",
		"ALTER TABLE PET.DOG ALTER COLUMN NAME SET MASKING POLICY HIDE", "ALTER TABLE PET.DOG ALTER COLUMN NAME SET TAG PII = 'AGE'")
	old.with(widerDogs).deploy()
	if age := old.sql("DESCRIBE TABLE PET.DOG")[0]; !strings.HasSuffix(age, "|the dog's years") {
		t.Errorf("the column is %s", age)
	}
}
