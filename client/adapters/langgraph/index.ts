export { CoslateStore, type StoreOptions } from './store.js';
