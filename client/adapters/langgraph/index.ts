export { CoslateSaver, type SaverOptions } from './saver.js';
export { CoslateStore, type StoreOptions } from './store.js';
