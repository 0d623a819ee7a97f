//go:build unix

package fault

import (
	"crypto/md5"
	"fmt"
	"strings"
	"time"
)

// manyRows is too many to travel with the block, so they go by COPY or an upload. Snowflake binds up to about 7,900 short rows.
const manyRows = 8000

func request(id string, actions ...string) string { return requestTo("shop", id, actions...) }

func requestTo(dataset, id string, actions ...string) string {
	return fmt.Sprintf(`{"id":%q,"dataset":%q,"includeActionResults":true,"actions":[%s]}`, id, dataset, strings.Join(actions, ","))
}

func appendNote(note string) string {
	return fmt.Sprintf(`{"operation":"INSERT_RECORD","target":"p.Log","data":[{"note":%q}]}`, note)
}

// appendFile puts a file of that many rows in the bucket, and gives the action that appends them.
func (s *stack) appendFile(note string, rows int) string {
	uri := s.Put(s.Bucket, "in/"+note+".csv", "note\n"+strings.Repeat(note+"\n", rows))
	return fmt.Sprintf(`{"operation":"INSERT_RECORD","target":"p.Log","format":"CSV","locationUri":%q}`, uri)
}

func upsert(target, rows string) string {
	return fmt.Sprintf(`{"operation":"UPSERT","target":%q,"data":[%s]}`, target, rows)
}

func merge(target, rows string) string {
	return fmt.Sprintf(`{"operation":"MERGE","target":%q,"data":[%s]}`, target, rows)
}

// putWithEvent puts a file in the bucket, and gives the event that S3 would send.
func (s *stack) putWithEvent(key, text string, sequencer int) (event string) {
	s.Put(s.Bucket, key, text)
	return fmt.Sprintf(`{"source":"aws.s3","detail-type":"Object Created","time":%q,"detail":{"bucket":{"name":%q},"object":{"key":%q,"etag":"%x","sequencer":"%X"}}}`,
		time.Now().UTC().Format(time.RFC3339Nano), s.Bucket, key, md5.Sum([]byte(text)), sequencer)
}

func call(procedure string) string { return fmt.Sprintf(`{"operation":"CALL","target":%q}`, procedure) }

func sleep(milliseconds int) string {
	return fmt.Sprintf(`{"operation":"CALL","target":"p.Sleep","arguments":{"ms":%d}}`, milliseconds)
}

func (s *stack) export(source, folder string, maxFileSize int) string {
	return fmt.Sprintf(`{"operation":"EXPORT","source":%q,"format":"JSON","locationUri":"s3://%s/out/%s","exportOptions":{"maxFileSize":%d}}`,
		source, s.Bucket, folder, maxFileSize)
}

// exported gives the URIs of the exported files that are in view, by folder, and counts the hidden ones.
func (s *stack) exported() (visible map[string][]string, hidden int) {
	visible = map[string][]string{}
	for _, key := range s.Keys(s.Bucket) {
		switch parts := strings.Split(key, "/"); {
		case parts[0] != "out":
		case strings.HasPrefix(parts[2], "_"):
			hidden++
		default:
			visible[parts[1]] = append(visible[parts[1]], "s3://"+s.Bucket+"/"+key)
		}
	}
	return visible, hidden
}

// lines counts those of the exported files.
func (s *stack) lines(uris []string) (count int) {
	for _, uri := range uris {
		count += strings.Count(s.Get(s.Bucket, strings.TrimPrefix(uri, "s3://"+s.Bucket+"/")), "\n")
	}
	return count
}
