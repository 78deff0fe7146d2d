// What the page and the backend agree on.
import StarterKit from '@tiptap/starter-kit';

/** A product has a workspace for each document, or for each group of people who share documents. */
export const WORKSPACE = 'launch';

/** The editor's nodes and marks. Tiptap's Collaboration brings its own undo. */
export const CONTENT = [StarterKit.configure({ undoRedo: false })];
