export const PLANNER = 'planner';
export const RESEARCHERS = ['researcher-1', 'researcher-2'];
export const WRITERS = ['writer-1', 'writer-2'];
export const REVIEWER = 'reviewer';

/** The members of a demo's workspace. A name says what its agent does. */
export const AGENTS = [PLANNER, ...RESEARCHERS, ...WRITERS, REVIEWER];
