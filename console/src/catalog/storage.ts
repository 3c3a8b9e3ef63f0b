// Keeps a draft in the browser. IndexedDB has room for an edit of every item, and
// each edit is a record of its own, so that two tabs don't overwrite each other's.

import { type Edit, editKey } from "./book";

const storeName = "edits";

function outcome<Value>(request: IDBRequest<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

export class DraftStorage {
  private readonly database: Promise<IDBDatabase>;

  constructor(project: string, operator: string) {
    const opening = indexedDB.open(`coinledger.draft ${project} ${operator}`);
    opening.onupgradeneeded = () => opening.result.createObjectStore(storeName);
    this.database = outcome(opening);
  }

  async load(): Promise<Edit[]> {
    return outcome((await this.database).transaction(storeName).objectStore(storeName).getAll());
  }

  async change(put: Edit[], remove: Edit[]): Promise<void> {
    const transaction = (await this.database).transaction(storeName, "readwrite");
    const store = transaction.objectStore(storeName);
    for (const edit of remove) store.delete(editKey(edit));
    for (const edit of put) store.put(edit, editKey(edit));
    return new Promise((resolve, reject) => {
      transaction.oncomplete = () => resolve();
      transaction.onabort = () => reject(transaction.error);
    });
  }
}
