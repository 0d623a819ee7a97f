/** How schema and property names become SQL names. */
export enum Naming {
  LOWER_SNAKE = 'LOWER_SNAKE',
  UPPER_SNAKE = 'UPPER_SNAKE',
  AS_SPECIFIED = 'AS_SPECIFIED',
}
